"""The snapshot that is being planned for, as far as the planner reads it."""

from functools import cached_property

from covey_agents.workspace.exclusions import parse_patterns
from covey_agents.workspace.store import FOLDER, LINK, Store
from covey_agents.workspace.text import as_text
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import shown
from covey_bus.context import Context

MAX_READ_BYTES = 1 << 20


class Project:
    def __init__(self, store: Store, tree: str) -> None:
        self.store, self.tree = store, tree

    @classmethod
    async def open(cls, ctx: Context, trees: Trees, tree: str) -> "Project":
        await trees.fetch(ctx.bus, tree)
        return cls(trees.store, tree)

    @cached_property
    def _files(self) -> list[str]:
        files = self.store.files(self.tree).items()
        return sorted(path for path, entry in files if entry.mode != LINK)

    @cached_property
    def paths(self) -> list[str]:
        """Every regular file that a plan can name."""
        return [path for path in self._files if shown(path) == path]

    def has(self, path: str) -> bool:
        return self.store.entry(self.tree, path) is not None

    def size(self, path: str) -> int:
        entry = self.store.entry(self.tree, path)
        return self.store.size(entry.id) if entry else 0

    def names_in(self, folder: str) -> list[str]:
        entry = self.store.entry(self.tree, folder)
        return sorted(self.store.listing(entry.id)) if entry and entry.mode == FOLDER else []

    def text(self, path: str) -> str:
        """A small file's text, or nothing."""
        entry = self.store.entry(self.tree, path)
        if entry is None or entry.mode in (FOLDER, LINK):
            return ""
        small = self.store.size(entry.id) <= MAX_READ_BYTES
        return as_text(self.store.blob(entry.id)) if small else ""

    def matching(self, glob: str) -> list[str]:
        """The files that a pattern covers, as `.gitignore` would read it."""
        return _covered(glob, self.paths)

    def unnameable(self, glob: str) -> list[str]:
        """Those that it would cover too, if their names were UTF-8."""
        return _covered(glob, sorted(set(self._files) - set(self.paths)))


def _covered(glob: str, paths: list[str]) -> list[str]:
    return list(parse_patterns(glob.removeprefix("./").encode(), "the pattern").match_files(paths))
