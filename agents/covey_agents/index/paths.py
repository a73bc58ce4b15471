"""What a path alone says about a file."""

import re
from collections import defaultdict
from collections.abc import Container
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    SOURCE = 0
    TEST = 1
    DOC = 2
    EXAMPLE = 3
    VENDORED = 4
    DATA = 5
    """Configuration, templates, translations: text that is neither a program nor prose."""
    COMMIT = 6
    """Never from a path: a file of the history tree."""


_PROSE = re.compile(
    r"\.(md|mdx|markdown|rst|adoc|asciidoc|org|rdoc|txt)$"
    r"|^(readme|changelog|changes|news|history|contributing|authors|licen[cs]e|copying|notice)$"
)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NOT_PROSE = re.compile(r"^cmakelists\.txt$|(requirements|constraints).*\.txt$")
_PROGRAM = re.compile(
    r"\.(py[ixw]?|px[di]|[cm]?[jt]sx?|go|rs|java|[ch](c|h|pp|xx)?|cs|rb|rake|php|kts?|scala|swift"
    r"|mm?|lua|p[lm]|r|jl|exs?|erl|hs|mli?|clj[sc]?|dart|zig|nim|vue|svelte|(ba|z)?sh|ps1|sql"
    r"|groovy|f(90)?|cu|sol|elm|fs|vb|proto|tf)$"
)
_TEST_FILE = re.compile(
    r"^(tests?|conftest)\.|^test_|[_.-](tests?|spec|unittest)\.\w+$|[a-z0-9](Tests?|Spec)\.\w+$"
)
# Not `test` or `testing` below the top: there, it is as often a library's support for testing.
_FOLDERS = [
    (Role.VENDORED, r"_?vendor(ed)?|third[_-]?party|3rdparty|node_modules|c?extern(als?)?"),
    (Role.TEST, r"(\w+[_.-])?tests|__tests__|specs?|testdata|test_data|__mocks__|e2e|t"),
    (Role.DOC, r"docs?|documentation|doc_src|docs_src|changelog(\.d)?|website"),
    (Role.EXAMPLE, r"examples?|samples?|demos?|tutorials?|galler(y|ies)|(\w+_)?bench(es|marks?)?"),
]
_FOLDER_ROLES = [(role, re.compile(pattern)) for role, pattern in _FOLDERS]
_TEST_ROOT = re.compile(r"^test(ing|suite)?/|(^|/)src/test/|^(packages|crates)/[^/]+/test/")
# In these layouts a folder's name is part of a package's name, as in `com/example`.
_PACKAGE_ROOT = re.compile(r"(?<=src/main/)(java|kotlin|scala)/.*")
_SIDE_FOLDER = re.compile(r"(?:.*/)?(\.[^/]+|_?(?:legacy|deprecated|compat))/")
_VERSIONED = re.compile(r"((?:.*/)?)v([0-9]{1,4})/(.*)")


def is_prose(name: str) -> bool:
    name = name.lower()
    return bool(_PROSE.search(name)) and not _NOT_PROSE.search(name)


def is_commit_id(name: str) -> bool:
    return bool(_COMMIT_ID.fullmatch(name))


def is_file_name(name: str) -> bool:
    """Whether a dotted word such as `models.py` is more likely a file than an attribute."""
    return bool(_PROGRAM.search(name) or _PROSE.search(name))


def role_of(path: str) -> Role:
    folder, _, name = path.rpartition("/")
    placed = _role_of_folder(folder.lower())
    if placed in (Role.VENDORED, Role.TEST):
        return placed
    if is_prose(name):
        return Role.DOC
    if not _PROGRAM.search(name.lower()):
        return Role.DATA
    if _TEST_FILE.search(name):
        return Role.TEST
    return Role.EXAMPLE if placed is Role.DOC else placed


@lru_cache(maxsize=1024)
def _role_of_folder(folder: str) -> Role:
    if _TEST_ROOT.search(folder + "/"):
        return Role.TEST
    names = _PACKAGE_ROOT.sub("", folder).split("/")
    matches = (role for role, pattern in _FOLDER_ROLES if any(map(pattern.fullmatch, names)))
    return next(matches, Role.SOURCE)


def module_parts(path: str) -> list[str]:
    """A file as code names it: `a/b/c.py` and `a/b/c/__init__.py` are both a, b, c."""
    *folders, name = path.split("/")
    stem = name.rpartition(".")[0] or name
    return folders if folders and stem in ("__init__", "index", "mod") else [*folders, stem]


def sidelined(paths: list[str], wanted: Container[str]) -> list[bool]:
    """Which paths give way to the others: those in a hidden, legacy or superseded folder, unless
    its name is `wanted`, and type stubs whose code is there too."""
    folders = _side_folders(paths) | _superseded_folders(paths)
    unwanted = tuple(folder for folder, name in folders.items() if name not in wanted)
    return [path.startswith(unwanted) or _is_stub_of_one(path, paths) for path in paths]


def _is_stub_of_one(path: str, paths: list[str]) -> bool:
    if not path.endswith((".pyi", ".d.ts")):
        return False
    return path.replace(".pyi", ".py").replace(".d.ts", ".js") in paths


def _side_folders(paths: list[str]) -> dict[str, str]:
    """Hidden and legacy folders, each with its name."""
    found = filter(None, map(_SIDE_FOLDER.match, paths))
    return {folder[0]: folder[1].lstrip("._") for folder in found}


def _superseded_folders(paths: list[str]) -> dict[str, str]:
    """`a/v2/` beside `a/v3/`, and `a/v1/` if it repeats a file of `a/`; each with its name."""
    versions: dict[str, set[int]] = defaultdict(set)
    for found in filter(None, map(_VERSIONED.fullmatch, paths)):
        parent, number, rest = found.groups()
        versions[parent].add(int(number))
        if number == "1" and parent + rest in paths:
            versions[parent].add(2)
    return {
        f"{parent}v{number}/": f"v{number}"
        for parent, numbers in versions.items()
        for number in numbers - {max(numbers)}
    }
