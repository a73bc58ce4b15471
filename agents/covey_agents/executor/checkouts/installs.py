"""How installed packages refer to the repository: does a command import the staged code?"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from covey_agents.executor.sandbox.box import is_within
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.names import folders_above

MAX_METADATA_BYTES = 4 << 20
# In setuptools' finder for a project without a `src` folder: {'name': '/path/of/name'}.
MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
PACKAGE_NAME = re.compile(r'"name"\s*:\s*"((?:@[\w.-]+/)?\w[\w.-]{0,213})"')
LOCAL_URL = re.compile(r'"url":\s*"file://([^"]*)"')


def site_folders(prefixes: Iterable[Path]) -> list[Path]:
    patterns = ("lib/python3*/site-packages", "versions/*/lib/python3*/site-packages")
    return [site for prefix in prefixes for pattern in patterns for site in prefix.glob(pattern)]


def editable_folders(sites: list[Path], root: Path) -> list[Path]:
    """The folders of `root` that editable installs put on the import path, relative to it."""
    folders = []
    for site in sites:
        for file in site.glob("*.pth"):
            folders += [Path(line) for line in _text(file).splitlines() if line.startswith("/")]
        for file in site.glob("__editable__*_finder.py"):
            for mapping in MAPPING.findall(_text(file)):
                folders += [Path(path).parent for path in re.findall(r"'(/[^']*)'", mapping)]
    return [folder.relative_to(root) for folder in folders if is_within(folder, root)]


def installed_copies(sites: list[Path], root: Path, paths: list[str]) -> Iterator[tuple[str, Path]]:
    """Each of these source files that `pip install .` has copied, with where the copy is."""
    for file in (file for site in sites for file in site.glob("*.dist-info/direct_url.json")):
        url = LOCAL_URL.search(_text(file))
        if not url or not is_within(Path(unquote(url[1])), root):
            continue
        copied = {line.partition(",")[0] for line in _text(file.with_name("RECORD")).splitlines()}
        for path in paths:
            for inner in copied.intersection(_import_paths(path)):
                yield path, file.parents[1] / inner


def same_module(sites: list[Path], source: str) -> Iterator[Path]:
    """Where a release of the same Python package would have this file."""
    return (site / inner for site in sites for inner in _import_paths(source))


def same_package_file(roots: list[Path], checkout: Path, source: str) -> Iterator[Path]:
    """Where `node_modules` would have this file, if it holds a copy of its package and no link."""
    for folder in folders_above(source):
        if name := PACKAGE_NAME.search(_text(checkout / folder / "package.json")):
            packages = (root / "node_modules" / name[1] for root in roots)
            yield from (p / source.removeprefix(folder) for p in packages if not p.is_symlink())


def if_outdated(copy: Path, source: Path) -> list[Path]:
    """The copy, and the bytecode that Python reads in its place, if it differs from the source."""
    if not os.path.isfile(copy) or _text(copy) == _text(source):  # noqa: PTH113
        return []
    return [copy, *copy.parent.glob(f"__pycache__/{glob.escape(copy.stem)}.*.pyc")]


def _import_paths(path: str) -> list[str]:
    parts = path.split("/")
    # Without a leading `src`, say; but one bare name could be any file's.
    return ["/".join(parts[n:]) for n in range(max(len(parts) - 1, 1 + (parts[0] == "src")))]


def outdated_copy(
    copies: Iterable[tuple[str, Path]], checkout: Path, as_seen: Callable[[Path], Path]
) -> str | None:
    """The first source whose installed copy differs from it."""
    return next((path for path, at in copies if _text(as_seen(at)) != _text(checkout / path)), None)


def _text(file: Path) -> str:
    with suppress(OSError):
        return read_regular(file, MAX_METADATA_BYTES).decode(errors="replace")
    return ""
