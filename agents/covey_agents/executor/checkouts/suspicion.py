"""Whether a command may have used an old product in place of an edited source.

Nothing says what an ignored file was made from: `out` may be data, or the output of `src`. What
the command reads does. If it reads a product that is older than an edit, the edit must reach it
too: it reads the edited file, or an earlier build did. And the product must show no sign that
it was made from that file, since a linter reads a file too.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from covey_agents.executor.checkouts import kinship
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.reads import Reads
from covey_agents.executor.checkouts.staleness import may_be_output, output_files
from covey_agents.executor.checkouts.timeline import Timeline, decoded
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.wording import shown

MAX_WATCHED_IN_ONE, MAX_COMPARED_BYTES = 3_000, 1 << 20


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
        self._handwritten = sorted(map(os.fsdecode, timeline.handwritten))
        self._old: dict[str, int] = {}
        self._unseen: list[str] = []
        """Products whose reads cannot be seen, and so are assumed."""
        self._copies: dict[str, str] = {}
        self._reads: Reads | None = None
        self._read: set[str] = set()

    @property
    def is_raised(self) -> bool:
        return bool(self._old or self._unseen)

    def watch(self, present: Iterable[str], outputs: list[str], mounted: list[str]) -> None:
        """`outputs` are those of the `mounted` products that a build may have made."""
        if self._edited:
            self._unseen += outputs
            for product in present:
                self._find_old_files(product)
        if not self.is_raised and not self._handwritten:
            return
        files, reads = self._checkout.files, self._start_watching()
        for path in self._handwritten:
            is_mounted = any(path.startswith(f"{product}/") for product in mounted)
            if is_mounted or (os.path.lexists(files / path) and not reads.watch(path)):
                self._read.add(path)
        self._unseen += [path for path in self._old if not reads.watch(path)]

    def watch_stand_ins(self, stand_ins: Callable[[str], list[Path]]) -> None:
        """For installed copies of the edited files, which may be anywhere on the machine."""
        self._copies = {str(copy): source for source in self._edited for copy in stand_ins(source)}
        for copy in self._copies:
            self._start_watching().watch(copy)

    def stop(self) -> None:
        if self._reads:
            self._read |= self._reads.so_far()
            self._reads.close()
        self._reads = None

    def reached(self, has_built: bool) -> set[str]:
        """The edits that the command read. A deletion counts if it built anything."""
        entry = partial(self._checkout.store.entry, self._tree)
        return {p for p in self._unbuilt if (p in self._read if entry(p) else has_built)}

    def bypassed(self, has_built: bool) -> dict[str, str]:
        """Each other edit, with an older product that the command may have used in its place."""
        used, unread = self._used(), sorted(self._unbuilt.keys() - self.reached(has_built))
        namesakes = defaultdict(list)
        for product in used:
            namesakes[kinship.stem_of(product)].append(product)
        found = {}
        for source in unread:
            suspects: Iterable[str] = namesakes[kinship.stem_of(source)]
            # Prose and tests may go unread beside an edit that was read.
            if len(unread) == len(self._edited) or not kinship.is_prose_or_test(source):
                suspects = chain(suspects, (p for p in used if kinship.may_come_from(p, source)))
            if older := next((p for p in suspects if used[p] <= self._unbuilt[source]), None):
                found[source] = older
        return found

    def suspects(self) -> list[str]:
        return [p for p in self._used() if any(kinship.may_come_from(p, s) for s in self._edited)]

    def verdict(self, has_built: bool, rewritten: Iterable[str]) -> str | None:
        for path in sorted(self._read.intersection(self._handwritten).difference(rewritten)):
            return (
                f"it used {shown(path)}, which an earlier command wrote; that file is ignored or "
                "secret, so the patch does not hold it"
            )
        for copy, source in self._copies.items():
            if copy in self._read and source not in self._read:
                return f"it loaded the installed {shown(copy)} in place of {shown(source)}"
        for source, product in self.bypassed(has_built).items():
            return (
                f"it {'could read' if product in self._unseen else 'read'} the ignored "
                f"{shown(product)} and did not read {shown(source)}, which has changed since; "
                "if one is made from the other, the check must rebuild it"
            )
        for source, product, sign in self._signs_of_origin():
            return (
                f"it read the ignored {shown(product)}, which {sign} {shown(source)}; "
                "the check must rebuild it"
            )
        return None

    def _used(self) -> dict[str, int]:
        seen = {path: self._old[path] for path in sorted(self._read & self._old.keys())}
        return seen | dict.fromkeys(self._unseen, 0)

    def _start_watching(self) -> Reads:
        if self._reads is None:
            self._reads = Reads(self._checkout.files)
            for source in self._edited:
                self._reads.watch(source)
        return self._reads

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

    def _signs_of_origin(self) -> Iterator[tuple[str, str, str]]:
        """An edited source, an old product that was read, and what ties them together."""
        read = sorted(self._read & self._old.keys())
        if not (products := [p for p in read if not kinship.is_local_setting(p)]):
            return
        removed = {s: self._lines(self._base, s) - self._lines(self._tree, s) for s in self._edited}
        for product in products:
            try:
                place = self._checkout.files / product
                data, made = read_regular(place, MAX_COMPARED_BYTES), place.lstat().st_mtime_ns
            except OSError:  # The command has removed it.
                continue
            later = {s: lines for s, lines in removed.items() if made <= self._edited[s]}
            yield from ((s, product, sign) for s, sign in kinship.signs(product, data, later))

    def _lines(self, tree: str, path: str) -> set[bytes]:
        entry = self._checkout.store.entry(tree, path)
        if entry is None or entry.mode == FOLDER:
            return set()
        return kinship.telling_lines(self._checkout.store.blob(entry.id))
