"""Finds the commands that run a project's tests, from the files at its top."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from covey_agents.planner.project import Project

TEST_FOLDERS = ("tests", "test")
PYTEST_SECTIONS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
}
PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
# What each family of runners tests. Any of them may test other files, such as C or templates.
PYTHON, GO, RUST, RUBY, PHP = (".py",), (".go",), (".rs",), (".rb",), (".php",)
NODE = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
JVM, DOTNET, ELIXIR = (".java", ".kt", ".scala"), (".cs", ".fs", ".vb"), (".ex", ".exs")
ANY_LANGUAGE = (*PYTHON, *GO, *RUST, *RUBY, *PHP, *NODE, *JVM, *DOTNET, *ELIXIR)
BY_MANIFEST = {
    "Cargo.toml": ("cargo test --offline --no-fail-fast", RUST),
    "pom.xml": ("mvn --offline --batch-mode test", JVM),
    "gradlew": ("./gradlew --offline test", JVM),
    ".rspec": ("bundle exec rspec", RUBY),
    "phpunit.xml": ("vendor/bin/phpunit", PHP),
    "phpunit.xml.dist": ("vendor/bin/phpunit", PHP),
    "mix.exs": ("mix test", ELIXIR),
}
_MAKE_TARGET = re.compile(r"^(test|check) *:(?!=)(.*)((?:\n\t.*)*)", re.MULTILINE)
_QUOTED = re.compile(r""""[^"`$]*"|'[^']*'""")
_IDLE_COMMAND = re.compile(r"\s*@?(?:(?:echo|printf|exit|true|:)(?:\s[^`$]*)?)?\s*")
_PYTHON_TEST = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_SCRIPT_TEST = re.compile(r".*[._-](?:test|spec)\.[cm]?[jt]sx?")


@dataclass(frozen=True)
class Runner:
    command: str
    suffixes: tuple[str, ...]
    """Of the languages that it tests."""
    target: Callable[[str], str | None] | None = None
    """The argument that selects a test file, or None for a file that it does not run."""
    stem: str | None = None
    """The command that those arguments follow, if it is not `command`."""

    def untested(self, changed: Sequence[str]) -> list[str]:
        """The files in a language that only another runner would test."""
        return [p for p in changed if p.endswith(ANY_LANGUAGE) and not p.endswith(self.suffixes)]

    def misses(self, changed: Sequence[str]) -> bool:
        """Whether all the code that changed is in such languages."""
        return bool(self.untested(changed)) and not any(p.endswith(self.suffixes) for p in changed)

    def narrowed(self, paths: Sequence[str]) -> str | None:
        targets = dict.fromkeys(filter(None, map(self.target, paths))) if self.target else {}
        return f"{self.stem or self.command} {shlex.join(targets)}" if targets else None


def detect(project: Project, products: Sequence[str]) -> list[Runner]:
    """The likeliest first. The rest are for when it cannot run on this machine."""
    names = project.names_in("")
    runners = [*_python(project, names, products), *_node(project, names)]
    if "go.mod" in names:
        runners.insert(0, Runner("go test ./...", GO, _go_package, "go test"))
    runners += [Runner(*runner) for name, runner in BY_MANIFEST.items() if name in names]
    if any(name.endswith((".sln", ".csproj")) for name in names):
        runners.append(Runner("dotnet test --no-restore", DOTNET))
    if "Rakefile" in names and "test" in names:
        runners.append(Runner("rake test", RUBY))
    target = _MAKE_TARGET.search(project.text("Makefile").replace("\r\n", "\n"))
    if target and (target[2].strip() or not target[3] or not _does_nothing(target[3])):
        runners.append(Runner(f"make {target[1]}", ANY_LANGUAGE))
    # Some projects keep their tests inside each package, and configure nothing.
    is_package = not {"setup.py", "pyproject.toml"}.isdisjoint(names)
    if not runners and is_package and any(map(_python_file, project.paths)):
        runners.append(_pytest(_interpreter(products)))
    return runners


def _does_nothing(script: str) -> bool:
    """A placeholder, such as `echo "no tests yet" && exit 0`."""
    return all(map(_IDLE_COMMAND.fullmatch, re.split(r"[;&|\n]+", _QUOTED.sub("", script))))


def _interpreter(products: Sequence[str]) -> str:
    venv = next((p for p in (".venv/", "venv/") if any(q.startswith(p) for q in products)), None)
    return f"{venv}bin/python" if venv else "python3"


def _pytest(python: str) -> Runner:
    return Runner(
        f"{python} -m pytest -q -rfE --continue-on-collection-errors", PYTHON, _python_file
    )


def _python(project: Project, names: list[str], products: Sequence[str]) -> Iterator[Runner]:
    python = _interpreter(products)
    if project.has("tests/runtests.py") and "django" in names:
        # It would otherwise import an installed Django, and in parallel crash on a failure.
        command = f"PYTHONPATH=.:$PYTHONPATH {python} tests/runtests.py --parallel=1"
        yield Runner(command, PYTHON, _django_label)
        return
    configured = not {"pytest.ini", "conftest.py"}.isdisjoint(names) or any(
        section in project.text(name) for name, section in PYTEST_SECTIONS.items()
    )
    if "manage.py" in names and not configured:
        yield Runner(f"{python} manage.py test", PYTHON, _module)
    folder = next((f for f in ("", *TEST_FOLDERS) if _has_python_tests(project, f)), None)
    if configured or folder is not None:
        yield _pytest(python)
    if folder is not None:
        start = f" -s {folder}" if folder and not project.has(f"{folder}/__init__.py") else ""
        yield Runner(
            f"{python} -m unittest discover{start}", PYTHON, _module, f"{python} -m unittest"
        )


def _has_python_tests(project: Project, folder: str) -> bool:
    names = project.names_in(folder)
    if folder:
        names += [inner for name in names[:20] for inner in project.names_in(f"{folder}/{name}")]
    return any(map(_PYTHON_TEST.fullmatch, names))


def _node(project: Project, names: list[str]) -> Iterator[Runner]:
    try:
        script = json.loads(project.text("package.json"))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    if not isinstance(script, str) or _does_nothing(script):
        return
    manager = next((tool for lock, tool in PACKAGE_MANAGERS.items() if lock in names), "npm")
    # CI keeps jest and vitest from watching for changes.
    command = f"CI=true {manager} run test"
    if re.fullmatch(r"(?:jest|vitest)[^;&|]*", script):
        yield Runner(command, NODE, _script_file, command + (" --" if manager == "npm" else ""))
    else:
        yield Runner(command, NODE)


def _python_file(path: str) -> str | None:
    return f"./{path}" if _PYTHON_TEST.fullmatch(posixpath.basename(path)) else None


def _module(path: str) -> str | None:
    runnable = _python_file(path) and not path.startswith("-")
    return path.removesuffix(".py").replace("/", ".") if runnable else None


def _django_label(path: str) -> str | None:
    # One GIS label aborts the whole run, since the default database is not a spatial one.
    runnable = path.startswith("tests/") and not path.startswith("tests/gis_tests/")
    return _module(path.removeprefix("tests/")) if runnable else None


def _script_file(path: str) -> str | None:
    return f"./{path}" if _SCRIPT_TEST.fullmatch(path) or "__tests__/" in path else None


def _go_package(path: str) -> str | None:
    return f"./{posixpath.dirname(path)}" if path.endswith("_test.go") else None
