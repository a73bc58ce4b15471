"""Whether a command may have used an old product in place of an edited source.

Nothing says what an ignored file was made from: `out` may be data, or the output of `src`. What
the command reads does. If it reads a product that is older than an edit, the edit must reach it
too: it reads the edited file, or an earlier build did. And the product must not still hold a line
that the edit removed.
"""

import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.disk import walk
from covey_agents.executor.checkouts.reads import Reads
from covey_agents.executor.checkouts.staleness import holds_dependencies, is_extension
from covey_agents.executor.checkouts.timeline import Timeline, decoded
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.names import any_of
from covey_agents.workspace.products import CACHES, CLUTTER, RESIDUE
from covey_agents.workspace.secrets import TEST_FOLDER, secret_name
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.wording import shown

MAX_WATCHED_IN_ONE, MAX_COMPARED_BYTES = 3_000, 1 << 20
# These lists only excuse. A name that is on none of them is suspected.
LOCAL_SETTINGS = any_of(
    "local[._]* *[._]local *[._]local.* .*rc .gitignore .*-version .tool-versions *.pem *.lock"
)
VERSION_FILES = any_of("version version.* _version.* __version__.*")
SCRIPTS = any_of("*.py *.pyi *.js *.mjs *.cjs *.rb")
PROSE_AND_TESTS = any_of(
    "*.md *.rst *.adoc README* CHANGE* NEWS* AUTHORS* LICEN[CS]E* .gitignore "
    "test_* *_test.* *.test.* *.spec.*"
)
DOCS_FOLDER = re.compile(r"(?:^|/)(?:docs?|changelog(?:\.d)?|changes|news)/", re.IGNORECASE)


class Suspicion:
    """Watches one command. `base` is the tree that the goal's first products were built from."""

    def __init__(self, checkout: Checkout, base: str, timeline: Timeline) -> None:
        self._checkout, self._base, self._tree = checkout, base, checkout.tree
        # A file that came and went is no edit.
        self._edited = {
            path: when
            for path, when in decoded(timeline.edited).items()
            if any(checkout.store.entry(tree, path) for tree in (base, self._tree))
        }
        self._unbuilt = {p: t for p, t in decoded(timeline.unbuilt).items() if p in self._edited}
        self._old: dict[str, int] = {}
        self._unseen: list[str] = []
        """Products whose reads cannot be seen, and so are assumed."""
        self._reads: Reads | None = None
        self._read: set[str] = set()

    @property
    def is_raised(self) -> bool:
        return bool(self._old or self._unseen)

    def watch(self, present: Iterable[str], mounted: Iterable[str]) -> None:
        if not self._edited:
            return
        self._unseen += mounted
        for product in present:
            self._find_old_files(product)
        if self.is_raised:
            self._reads = Reads(self._checkout.files)
            for source in self._edited:
                self._reads.watch(source)
            self._unseen += [path for path in self._old if not self._reads.watch(path)]

    def stop(self) -> None:
        if self._reads:
            self._read = self._reads.so_far()
            self._reads.close()
        self._reads = None

    def reached(self, has_built: bool) -> set[str]:
        """The edits that the command read. A deletion counts if it built anything."""
        entry = partial(self._checkout.store.entry, self._tree)
        return {p for p in self._unbuilt if (p in self._read if entry(p) else has_built)}

    def bypassed(self, has_built: bool) -> dict[str, str]:
        """Each other edit, with an older product that the command may have used in its place."""
        used = {path: self._old[path] for path in sorted(self._read & self._old.keys())}
        used |= dict.fromkeys(self._unseen, 0)
        unread = sorted(self._unbuilt.keys() - self.reached(has_built))
        found = {}
        for source in unread:
            is_aside = len(unread) < len(self._edited) and _is_prose_or_test(source)
            older = (path for path, when in used.items() if when <= self._unbuilt[source])
            if product := next((p for p in older if _may_come_from(p, source, is_aside)), None):
                found[source] = product
        return found

    def verdict(self, has_built: bool) -> str | None:
        for source, product in self.bypassed(has_built).items():
            return (
                f"it {'could read' if product in self._unseen else 'read'} the ignored "
                f"{shown(product)} and did not read {shown(source)}, which has changed since; "
                "if one is made from the other, the check must rebuild it"
            )
        for source, product in self._outdated_copies():
            return (
                f"it read the ignored {shown(product)}, which still has a line that was removed "
                f"from {shown(source)}; the check must rebuild it"
            )
        return None

    def _find_old_files(self, product: str) -> None:
        files = self._checkout.files
        latest = max((self._edited | self._unbuilt).values())
        found = list(islice(output_files(files / product), MAX_WATCHED_IN_ONE + 1))
        if len(found) > MAX_WATCHED_IN_ONE or (files / product).is_symlink():
            if may_be_output(files / product):
                self._unseen.append(product)
            return
        times = ((place.removeprefix(f"{files}/"), when) for place, when in found)
        self._old |= {p: when for p, when in times if when <= latest and p not in self._edited}

    def _outdated_copies(self) -> Iterator[tuple[str, str]]:
        read = sorted(self._read & self._old.keys())
        if not (products := [p for p in read if not LOCAL_SETTINGS.match(PurePosixPath(p).name)]):
            return
        removed = {
            line: source
            for source in self._edited
            for line in self._lines(self._base, source) - self._lines(self._tree, source)
        }
        for product in products if removed else ():
            with suppress(OSError):  # The command has removed it.
                place = self._checkout.files / product
                for line in _lines(read_regular(place, MAX_COMPARED_BYTES)) & removed.keys():
                    if place.lstat().st_mtime_ns <= self._edited[removed[line]]:
                        yield removed[line], product

    def _lines(self, tree: str, path: str) -> set[bytes]:
        entry = self._checkout.store.entry(tree, path)
        if entry is None or entry.mode == FOLDER:
            return set()
        return _lines(self._checkout.store.blob(entry.id))


def output_files(product: Path) -> Iterator[tuple[str, int]]:
    """What a build may have made at or below `product`, with each file's time."""
    if may_be_output(product):
        for place, status in walk(product, lambda folder: may_be_output(Path(folder))):
            if stat.S_ISREG(status.st_mode) and not _is_by_product(place.rpartition("/")[2]):
                yield place, status.st_mtime_ns


def may_be_output(path: Path) -> bool:
    return not (_is_by_product(path.name) or secret_name(path.name) or holds_dependencies(path))


def _is_by_product(name: str) -> bool:
    """Logs, and caches that their own tools check against the sources."""
    return name == ".git" or any(kind.match(name) for kind in (CACHES, CLUTTER, RESIDUE))


def _is_prose_or_test(source: str) -> bool:
    in_folder = TEST_FOLDER.search(source) or DOCS_FOLDER.search(source)
    return bool(in_folder or PROSE_AND_TESTS.match(PurePosixPath(source).name))


def _may_come_from(product: str, source: str, is_aside: bool) -> bool:
    """`is_aside`: the source is prose or a test, beside other edits that were read."""
    made, origin = PurePosixPath(product), PurePosixPath(source)
    if made.stem == origin.stem:
        return True
    if VERSION_FILES.match(made.name):
        return "version" in origin.name.lower()
    if is_extension(product) and SCRIPTS.match(origin.name):
        return False
    return not is_aside and not LOCAL_SETTINGS.match(made.name)


def _lines(data: bytes) -> set[bytes]:
    """Those that say something: a lone bracket is in every text, and anything in a binary."""
    if b"\0" in data:
        return set()
    return {line.strip() for line in data.splitlines() if re.search(rb"\w", line)}
