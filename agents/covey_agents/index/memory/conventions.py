"""A project's conventions. They are read from the tree that is asked about, so none goes stale."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from covey_agents.index.memory import rules
from covey_agents.index.memory.records import Memory, memory_id
from covey_agents.index.paths import is_prose
from covey_agents.workspace.store import FOLDER, LINK, Store
from covey_agents.workspace.wording import shown

MOST_BYTES = 1 << 18
MOST_PER_FILE = 80
MOST_FILES = 200
RECENT_COMMITS = 50

_GUIDE = re.compile(r"(contributing|conventions|develop(ing|ment|ers)|hacking|(cod\w+.?)?style)")
_GUIDE_FOLDERS = re.compile(r"\.github|docs?|architecture|design|dev(elopment)?")
_RECORD_FOLDERS = re.compile(r"adrs?|(architecture.)?decisions|decision.records")
_DATE = re.compile(r"\nDate: (\S+)\nFiles:\n")


class Conventions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._in_file = lru_cache(4 * MOST_FILES)(self._read_file)
        self._in_history = lru_cache(16)(self._read_history)

    def of(self, tree: str, history: str | None) -> list[Memory]:
        documents = islice(self._documents(tree, ""), MOST_FILES)
        found = [memory for document in documents for memory in self._in_file(*document)]
        found += self._in_history(history) if history else []
        return list({memory.id: memory for memory in found}.values())

    def _documents(self, tree: str, folder: str) -> Iterator[tuple[str, str]]:
        """Only the folders that may hold any are opened."""
        listing = sorted(self._store.listing(tree).items(), key=lambda e: (e[1].mode == FOLDER, e))
        for name, entry in listing:
            lower = name.lower()
            if entry.mode == FOLDER:
                wanted = _GUIDE_FOLDERS.fullmatch(lower) or _RECORD_FOLDERS.fullmatch(lower)
                if wanted and folder.count("/") < 3:
                    yield from self._documents(entry.id, f"{folder}{name}/")
            elif entry.mode != LINK and is_prose(name) and _reading(folder + name):
                yield folder + name, entry.id

    def _read_file(self, path: str, blob: str) -> list[Memory]:
        source, reading = self._store.blob(blob)[:MOST_BYTES], _reading(path)
        if reading == "record":
            texts = rules.decided(path, source)
        else:
            texts = rules.stated(path, source, for_contributors=reading == "guide")
        return [_convention(text, shown(path)) for text in islice(texts, MOST_PER_FILE)]

    def _read_history(self, history: str) -> list[Memory]:
        commits = []
        for entry in self._store.listing(history).values():
            text = self._store.blob(entry.id).decode(errors="replace")
            commits.append((_DATE.findall(text)[-1:], text.partition("\n")[0][:200]))
        subjects = [subject for _, subject in sorted(commits, reverse=True)[:RECENT_COMMITS]]
        return [_convention(text, "recent commits") for text in rules.habits(subjects)]


def _reading(path: str) -> str | None:
    *folders, name = path.lower().split("/")
    if folders and _RECORD_FOLDERS.fullmatch(folders[-1]):
        return None if re.search("readme|index|template", name) else "record"
    if _GUIDE.match(name):
        return "guide"
    return "readme" if name.startswith("readme") and not folders else None


def _convention(text: str, origin: str) -> Memory:
    # A habit keeps its id as its example changes, so that it stays forgotten.
    subject = text.partition(', as in "')[0]
    return Memory(memory_id(f"convention {subject}"), "convention", text, origin)
