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
BY_MANIFEST = {
    "Cargo.toml": "cargo test --offline --no-fail-fast",
    "pom.xml": "mvn --offline --batch-mode test",
    "gradlew": "./gradlew --offline test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
    "mix.exs": "mix test",
}
_PYTHON_TEST = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_SCRIPT_TEST = re.compile(r".*[._-](?:test|spec)\.[cm]?[jt]sx?")


@dataclass(frozen=True)
class Runner:
    command: str
    target: Callable[[str], str | None] | None = None
    """The argument that selects a test file, or None for a file that it does not run."""
    stem: str | None = None
    """The command that those arguments follow, if it is not `command`."""

    def narrowed(self, paths: Sequence[str]) -> str | None:
        targets = dict.fromkeys(filter(None, map(self.target, paths))) if self.target else {}
        return f"{self.stem or self.command} {shlex.join(targets)}" if targets else None


def detect(project: Project, products: Sequence[str]) -> list[Runner]:
    """The likeliest first. The rest are for when it cannot run on this machine."""
    names = project.names_in("")
    runners = [*_python(project, names, products), *_node(project, names)]
    if "go.mod" in names:
        runners.insert(0, Runner("go test ./...", _go_package, "go test"))
    runners += [Runner(command) for name, command in BY_MANIFEST.items() if name in names]
    if any(name.endswith((".sln", ".csproj")) for name in names):
        runners.append(Runner("dotnet test --no-restore"))
    if "Rakefile" in names and "test" in names:
        runners.append(Runner("rake test"))
    if target := re.search(r"^(test|check) *:(?!=)", project.text("Makefile"), re.MULTILINE):
        runners.append(Runner(f"make {target[1]}"))
    # Some projects keep their tests inside each package, and configure nothing.
    is_package = not {"setup.py", "pyproject.toml"}.isdisjoint(names)
    if not runners and is_package and any(map(_python_file, project.paths)):
        runners.append(_pytest(_interpreter(products)))
    return runners


def _interpreter(products: Sequence[str]) -> str:
    venv = next((p for p in (".venv/", "venv/") if any(q.startswith(p) for q in products)), None)
    return f"{venv}bin/python" if venv else "python3"


def _pytest(python: str) -> Runner:
    return Runner(f"{python} -m pytest -q -rfE --continue-on-collection-errors", _python_file)


def _python(project: Project, names: list[str], products: Sequence[str]) -> Iterator[Runner]:
    python = _interpreter(products)
    if project.has("tests/runtests.py") and "django" in names:
        # It would otherwise import an installed Django, and in parallel crash on a failure.
        command = f"PYTHONPATH=.:$PYTHONPATH {python} tests/runtests.py --parallel=1"
        yield Runner(command, _django_label)
        return
    configured = not {"pytest.ini", "conftest.py"}.isdisjoint(names) or any(
        section in project.text(name) for name, section in PYTEST_SECTIONS.items()
    )
    if "manage.py" in names and not configured:
        yield Runner(f"{python} manage.py test", _module)
    folder = next((f for f in ("", *TEST_FOLDERS) if _has_python_tests(project, f)), None)
    if configured or folder is not None:
        yield _pytest(python)
    if folder is not None:
        start = f" -s {folder}" if folder and not project.has(f"{folder}/__init__.py") else ""
        yield Runner(f"{python} -m unittest discover{start}", _module, f"{python} -m unittest")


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
    if not isinstance(script, str) or "no test specified" in script:
        return
    manager = next((tool for lock, tool in PACKAGE_MANAGERS.items() if lock in names), "npm")
    # CI keeps jest and vitest from watching for changes.
    command = f"CI=true {manager} run test"
    if re.fullmatch(r"(?:jest|vitest)[^;&|]*", script):
        yield Runner(command, _script_file, command + (" --" if manager == "npm" else ""))
    else:
        yield Runner(command)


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
