"""Applies a tree's own ignore files to paths that are not in it yet, with no working tree."""

import codecs
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from covey_agents.workspace.names import folders_above
from covey_agents.workspace.paths import globs_under
from covey_agents.workspace.products import CACHES, DEPENDENCIES
from covey_agents.workspace.secrets import secret_path
from covey_agents.workspace.store import EXECUTABLE, FILE, Store
from covey_protocol.errors import Code, CoveyError


def parse_patterns(text: bytes, source: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(text.decode("utf-8-sig", "surrogateescape").splitlines())
    except ValueError as error:
        raise CoveyError(Code.INVALID_CONFIG, f"{source}: {error}") from None


def matching_glob(names: Iterable[str], folder: str, glob: str) -> list[str]:
    """The names are relative to `folder`."""
    patterns = "\n".join(globs_under(folder, glob)).encode()
    return list(parse_patterns(patterns, "the glob").match_files(names))


def ignored_paths(
    store: Store, tree: str, paths: list[str], excludes: Mapping[str, str]
) -> set[str]:
    """Those that a snapshot would take for build products. A folder's path ends in `/`."""
    with tempfile.TemporaryDirectory() as scratch:
        for prefix in _prefixes(paths):
            # Later lines win, as a folder's own rules do over `Workspace.excludes`.
            own = _file(store, tree, f"{prefix}.gitignore").removeprefix(codecs.BOM_UTF8)
            if text := excludes.get(prefix, "").encode() + own:
                Path(scratch, prefix).mkdir(parents=True, exist_ok=True)
                Path(scratch, prefix, ".gitignore").write_bytes(text)
        for folder in (path for path in paths if path.endswith("/")):
            Path(scratch, folder).mkdir(parents=True, exist_ok=True)
        git = replace(store.git, work_tree=Path(scratch))
        ignored = git.ignored([path.rstrip("/") for path in paths]) if paths else set()
    return {path for path in paths if path.rstrip("/") in ignored or _is_generated(path)}


def secret_paths(store: Store, tree: str, paths: list[str]) -> set[str]:
    """Those that a snapshot would withhold by name. A folder's path ends in `/`."""
    rules = {at: _file(store, tree, f"{at}.coveyignore") for at in _prefixes(paths)}
    specs = [(at, parse_patterns(text, f"{at}.coveyignore")) for at, text in rules.items() if text]
    return {path for path in paths if secret_path(path) or is_named(path, specs)}


def is_named(path: str, specs: Iterable[tuple[str, GitIgnoreSpec]]) -> bool:
    """By any of these patterns, each of which starts from its own folder."""
    return any(path.startswith(at) and spec.match_file(path[len(at) :]) for at, spec in specs)


def _is_generated(path: str) -> bool:
    return any(DEPENDENCIES.match(name) or CACHES.match(name) for name in path.split("/")[:-1])


def _prefixes(paths: Iterable[str]) -> set[str]:
    return {""}.union(*map(folders_above, paths))


def _file(store: Store, tree: str, path: str) -> bytes:
    entry = store.entry(tree, path)
    return store.blob(entry.id) if entry and entry.mode in (FILE, EXECUTABLE) else b""
