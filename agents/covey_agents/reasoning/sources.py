"""The files of one snapshot, as text for a prompt."""

import posixpath
from functools import cached_property

from covey_agents.workspace.guard import resolved_policy
from covey_agents.workspace.paths import resolve
from covey_agents.workspace.store import FOLDER, LINK, Store
from covey_agents.workspace.text import as_text
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View
from covey_agents.workspace.wording import shown, some
from covey_bus.context import Context
from covey_protocol.errors import CoveyError
from covey_protocol.policy import Policy, Request, judge

MAX_FILE_BYTES = 4 << 20
MAX_PARSED_FILES = 200
MAX_PATCH_CHARS, MAX_NAMED_FILES = 6000, 40


class Sources:
    def __init__(self, store: Store, tree: str, root: str, policy: Policy) -> None:
        self._store, self._tree, self._policy = store, tree, policy
        self.root = root

    @classmethod
    async def open(cls, ctx: Context, trees: Trees, tree: str | None) -> "Sources | None":
        if tree is None:
            return None
        await trees.fetch(ctx.bus, tree)
        policy = resolved_policy(View(trees.store, tree, ctx.workspace, ctx.scope.policy))
        return cls(trees.store, tree, ctx.workspace.root, policy)

    @cached_property
    def paths(self) -> list[str]:
        return [path for path in self._store.files(self._tree) if shown(path) == path]

    def top_level(self) -> list[str]:
        entries = sorted(self._store.listing(self._tree).items())
        return [shown(name) + ("/" if entry.mode == FOLDER else "") for name, entry in entries]

    def exists(self, path: str) -> bool:
        entry = self._store.entry(self._tree, path)
        return entry is not None and entry.mode != FOLDER

    def ending_with(self, tail: str) -> str | None:
        """People and models shorten paths. A short one counts if only one file ends that way."""
        namesakes = self._by_name.get(posixpath.basename(tail), ())
        matches = [path for path in namesakes if path.endswith(f"/{tail}")]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self.paths:
            paths.setdefault(posixpath.basename(path), []).append(path)
        return paths

    def lines(self, path: str) -> list[str] | None:
        """None for what is not a text file, or is one that the policy keeps from the model."""
        try:
            target = resolve(self._store, self._tree, self.root, path)
        except CoveyError:
            return None
        entry = self._store.entry(self._tree, target)
        if entry is None or entry.mode == FOLDER or not all(map(self.may_read, {path, target})):
            return None
        if self._store.size(entry.id) > MAX_FILE_BYTES:
            return None
        text = as_text(self._store.blob(entry.id)).replace("\r\n", "\n")
        return None if "\0" in text else text.removesuffix("\n").split("\n")

    def broken_since(self, base: str) -> list[str]:
        """Each file that has a syntax error which it lacked in `base`, with that error."""
        from covey_agents.index.breakage import new_syntax_error  # A question needs no parser.

        store, broken = self._store, []
        for path, old, new in store.changes(base, self._tree)[:MAX_PARSED_FILES]:
            if new and new.mode != LINK and self.may_read(path):
                before = store.blob(old.id) if old else None
                if problem := new_syntax_error(path, before, store.blob(new.id)):
                    broken.append(f"{shown(path)} no longer parses: {problem}")
        return broken

    def changed_since(self, base: str) -> str:
        """The patch, or only the names of its files if it is long or holds a denied one."""
        changed = [change.path for change in self._store.changes(base, self._tree)]
        readable = [path for path in changed[:MAX_PARSED_FILES] if self.may_read(path)]
        if readable == changed:
            patch = self._store.diff(base, self._tree).decode()
            if len(patch) <= MAX_PATCH_CHARS:
                return patch
        return some(readable, MAX_NAMED_FILES)

    def may_read(self, path: str) -> bool:
        request = Request("read_file", {"path": path}, "read", staged=True)
        return judge(self._policy, request).action == "allow"
