"""Walks a working tree and sorts what it finds: to record, to withhold, or a build product.

Git decides what is tracked and ignored. The walk asks it one level at a time, so that it never
enters an ignored `node_modules`, and stops as soon as a folder proves too large.
"""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from covey_agents.config.workspace import WorkspaceSettings
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.exclusions import is_named, parse_patterns
from covey_agents.workspace.git import Git
from covey_agents.workspace.objects import is_git_name
from covey_agents.workspace.products import CACHES, CLUTTER, DEPENDENCIES, STAGING_PREFIX
from covey_agents.workspace.secrets import (
    SECRET_FOLDERS,
    SECRET_IF_IGNORED,
    is_test_key,
    secret_name,
)
from covey_agents.workspace.stamps import lasting_stamp
from covey_agents.workspace.text import as_text
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

# How many entries of each ignored folder are searched for secrets, shallowest first.
MAX_IGNORED_ENTRIES = 2_000
MAX_EXCLUDES_BYTES = 1 << 16


@dataclass
class Survey:
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Folders that are not ignored. Like those in the lists below, each ends in `/`."""
    withheld: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Ignored files and folders, and what was seen inside those folders."""
    personal: set[str] = field(default_factory=set)
    """Ignored files that a person may have written: those not deep in an ignored folder."""
    allowed: list[str] = field(default_factory=list)
    test_keys: list[str] = field(default_factory=list)
    """Committed files that tests may use even if they are withheld."""
    excludes: dict[str, str] = field(default_factory=dict)
    """As `Workspace.excludes`."""
    watched: dict[str, int] = field(default_factory=dict)
    """Stamps of all that this survey depends on."""


@dataclass(eq=False)
class Repository:
    """The root, or a submodule or repository inside it."""

    git: Git
    prefix: str
    tracked: set[str] | None
    """Files and the folders above them. A plain folder has none."""


@dataclass(frozen=True)
class Place:
    prefix: str
    repository: Repository
    coveyignores: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    ignored_under: str | None = None


class Found(NamedTuple):
    path: str
    name: str
    is_folder: bool
    place: Place

    @property
    def listed(self) -> str:
        return self.path + "/" if self.is_folder else self.path

    @property
    def inner(self) -> str:
        return self.path[len(self.place.repository.prefix) :]


class Surveyor:
    def __init__(self, root: Path, plain: Git, private: list[Path], limits: WorkspaceSettings):
        self._root, self._base = root, str(root).rstrip("/") + "/"
        self._plain, self._limits = plain, limits
        self._private = {str(p.relative_to(root)) for p in private if p.is_relative_to(root)}
        patterns = "\n".join(limits.allow).encode()
        self._allow = parse_patterns(patterns, "workspace.allow") if patterns else None
        self._searched: dict[str, int] = defaultdict(int)
        self._survey = Survey()

    def survey(self) -> Survey:
        level = [Place("", self._open("") or self._note_rules(Repository(self._plain, "", None)))]
        while level:
            batch, level = level[:2000], level[2000:]
            found = [item for place in batch for item in self._scan(place)]
            ignored = self._ignored(found)
            level += filter(None, (self._sort(item, item.path in ignored) for item in found))
            if len(self._survey.files) + len(self._survey.folders) > self._limits.max_files:
                raise too_large(self._root, f"{self._limits.max_files:,} files", "max_files")
        return self._survey

    def _watch(self, path: str) -> None:
        self._survey.watched[path] = lasting_stamp(path)

    def _watch_file(self, path: str | Path) -> None:
        for spelling in {str(path), os.path.realpath(path)}:
            self._watch(spelling)

    def _open(self, prefix: str) -> Repository | None:
        git = Git.of(self._root / prefix)
        if not git.folder.exists():
            return None
        inputs = (f for name in ("index", "info/exclude", "config") for f in ("--git-path", name))
        places = git.text("rev-parse", "--git-common-dir", *inputs, ok=(0, 128))
        if not places:  # A pointer to a repository that is gone.
            return None
        common, *files = (self._root / prefix / place for place in places.split("\n"))
        self._private.add(os.path.relpath(common.resolve(), self._root))
        for path in files:
            self._watch_file(path)
        tracked = set(git.text("ls-files", "-z").split("\0"))
        folders = tracked
        while folders := {path.rpartition("/")[0] for path in folders} - tracked:
            tracked |= folders
        return self._note_rules(Repository(git, prefix, tracked), files[1])

    def _note_rules(self, repository: Repository, *own_excludes: Path) -> Repository:
        """Git's ignore rules from outside the tree."""
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git"
        for path in (Path.home() / ".gitconfig", config / "config"):
            self._watch_file(path)
        named = repository.git.text("config", "--path", "core.excludesFile", ok=(0, 1))
        self._watch_file(users := self._root / named if named else config / "ignore")
        # The user's hold from the root down, so a repository inside need not repeat them.
        files = own_excludes if repository.prefix else (users, *own_excludes)
        self._add_excludes(repository.prefix, *(Path(os.path.realpath(file)) for file in files))
        return repository

    def _add_excludes(self, prefix: str, *files: Path) -> None:
        if shown(prefix) == prefix and (rules := "".join(map(_patterns_in, files))):
            self._survey.excludes[prefix] = self._survey.excludes.get(prefix, "") + rules

    def _scan(self, place: Place) -> list[Found]:
        folder = self._base + place.prefix
        if place.ignored_under and self._searched[place.ignored_under] > MAX_IGNORED_ENTRIES:
            return []
        self._watch(folder)
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except (FileNotFoundError, NotADirectoryError):
            return []
        except PermissionError:
            if not place.prefix:
                raise
            self._survey.withheld.append(place.prefix)
            return []
        if place.ignored_under:
            self._searched[place.ignored_under] += len(entries)
        else:
            place = self._enter(place, entries)
        return [
            Found(place.prefix + name, name, is_folder, place)
            for name, entry in sorted(entries.items())
            # Pipes, sockets and devices are never opened.
            if (is_folder := entry.is_dir(follow_symlinks=False))
            or entry.is_symlink()
            or entry.is_file()
            if not is_git_name(name) and not name.startswith(STAGING_PREFIX)
        ]

    def _enter(self, place: Place, entries: dict[str, os.DirEntry[str]]) -> Place:
        """Takes on the folder's own rules."""
        if place.prefix and ".git" in entries:
            self._survey.withheld.append(f"{place.prefix}.git")
            place = replace(place, repository=self._open(place.prefix) or place.repository)
        if rules := entries.get(".gitignore"):
            self._watch(rules.path)
            if not rules.is_symlink() and not rules.is_file() and not rules.is_dir():
                raise CoveyError(Code.INVALID_INPUT, f"{rules.path} is not a regular file")
        if (rules := entries.get(".coveyignore")) and rules.is_file():
            self._watch_file(rules.path)
            spec = (place.prefix, parse_patterns(Path(rules.path).read_bytes(), rules.path))
            place = replace(place, coveyignores=(*place.coveyignores, spec))
        return place

    def _ignored(self, found: list[Found]) -> set[str]:
        ignored: set[str] = set()
        questions: dict[Repository, list[str]] = defaultdict(list)
        for item in found:
            repository = item.place.repository
            if repository.tracked and item.inner in repository.tracked:
                continue
            if item.place.ignored_under or self._is_generated(item):
                ignored.add(item.path)
            else:
                questions[repository].append(item.inner)
        for repository, paths in questions.items():
            ignored.update(repository.prefix + path for path in repository.git.ignored(paths))
        return ignored

    def _is_generated(self, item: Found) -> bool:
        """Installed packages and caches, or links to them, are never source, ignored or not."""
        if DEPENDENCIES.match(item.name) or CACHES.match(item.name):
            return True
        return item.is_folder and os.access(f"{self._base}{item.path}/pyvenv.cfg", os.F_OK)

    def _is_secret_folder(self, folder: Found, ignored: bool) -> bool:
        named = SECRET_FOLDERS.match(folder.name) or (
            ignored and SECRET_IF_IGNORED.match(folder.name)
        )
        return bool(named) and not self._is_generated(folder)  # `.env` may be a virtualenv.

    def _sort(self, item: Found, ignored: bool) -> Place | None:
        """Files the item, and returns it as a place if it is to be entered."""
        survey, place, listed = self._survey, item.place, item.listed
        allowed = self._allow is not None and self._allow.match_file(listed)
        named = place.coveyignores and is_named(listed, place.coveyignores)
        if item.path in self._private or (named and not allowed):
            survey.withheld.append(listed)
        elif not item.is_folder:
            self._sort_file(item, ignored, allowed)
        elif self._is_secret_folder(item, ignored) and not allowed:
            survey.withheld.append(listed)
        elif allowed or not ignored:
            survey.folders.append(listed)
            return Place(listed, place.repository, place.coveyignores)
        elif not CACHES.match(item.name):
            survey.ignored.append(listed)
            if not self._is_generated(item):
                return replace(place, prefix=listed, ignored_under=place.ignored_under or listed)
        return None

    def _sort_file(self, item: Found, ignored: bool, allowed: bool) -> None:
        survey, tracked = self._survey, item.place.repository.tracked
        if allowed:
            survey.allowed.append(item.path)
            survey.files.append(item.path)
            return
        if not ignored and (tracked is None or item.inner in tracked) and is_test_key(item.path):
            survey.test_keys.append(item.path)
        if item.name == ".gitignore" and ignored and not item.place.ignored_under:
            self._add_excludes(item.place.prefix, self._root / item.path)  # It is not in the tree.
        is_shallow = item.place.ignored_under in (None, item.place.prefix)
        if ignored and is_shallow and not CLUTTER.match(item.name):
            survey.personal.add(item.path)
            self._watch(self._base + item.path)  # A key may be pasted into it later.
        if secret_name(item.path):
            survey.withheld.append(item.path)
        else:
            (survey.ignored if ignored else survey.files).append(item.path)


def _patterns_in(file: Path) -> str:
    try:
        lines = as_text(read_regular(file, MAX_EXCLUDES_BYTES)).splitlines()
    except OSError:  # Git passes over it too.
        return ""
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def too_large(root: Path, limit: str, key: str) -> CoveyError:
    return CoveyError(
        Code.TOO_LARGE,
        f"{root} holds more than {limit}: work in a smaller folder, name the bulk in "
        f".coveyignore, or raise workspace.{key} in your config.toml",
    )
