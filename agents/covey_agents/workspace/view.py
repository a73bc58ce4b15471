"""A tree as tools see it: paths are confined to it, and what is missing is explained."""

import posixpath
from dataclasses import dataclass, field
from difflib import get_close_matches

from covey_agents.workspace.paths import covering, resolve
from covey_agents.workspace.store import FOLDER, Entry, Store
from covey_agents.workspace.text import as_text, is_binary
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import shown, some
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import Policy, denies_reading, may_read
from covey_protocol.workspace import Workspace


@dataclass(frozen=True)
class View:
    store: Store
    tree: str
    workspace: Workspace
    policy: Policy = field(default_factory=Policy)

    def may_read(self, path: str) -> bool:
        return may_read(self.policy, path)

    def locate(self, path: str, *, follow: bool = True) -> tuple[str, Entry | None]:
        """Where `path` leads, and what is there. Refuses what the snapshot left out."""
        inner = resolve(self.store, self.tree, self.workspace.root, path, follow=follow)
        entry = self.store.entry(self.tree, inner)
        if entry is None and covering(self.workspace.withheld, inner):
            raise CoveyError(
                Code.FORBIDDEN_PATH,
                f"{shown(inner)} is withheld (a secret, named in .coveyignore, or too large); "
                "only the user can let it in, under [workspace] in their config.toml",
            )
        if entry is None and follow and (link := self._link_at(path)):
            raise CoveyError(
                Code.NOT_FOUND, f"{shown(link)} is a link to {shown(inner)}, which does not exist"
            )
        products = self.workspace.products if entry is None else ()
        if any(f"{inner}/".startswith(product.rstrip("/") + "/") for product in products):
            raise CoveyError(
                Code.FORBIDDEN_PATH,
                f"{shown(inner)} is ignored by git: only run_shell can read it, and no change to "
                "it enters the patch",
            )
        return inner, entry

    def existing(self, path: str, *, follow: bool = True) -> tuple[str, Entry]:
        inner, entry = self.locate(path, follow=follow)
        if entry is None:
            raise CoveyError(Code.NOT_FOUND, f"no such path: {shown(inner)}{self._hint(inner)}")
        return inner, entry

    def file(self, path: str) -> tuple[str, bytes]:
        inner, entry = self.existing(path)
        if entry.mode == FOLDER:
            raise CoveyError(
                Code.INVALID_ARGUMENTS, f"{shown(inner) or '.'} is a folder: use list_files"
            )
        if denies_reading(self.policy, "read_file", inner):
            raise CoveyError(Code.DENIED, f"a policy rule forbids reading {shown(inner)}")
        return inner, self.store.blob(entry.id)

    def text(self, path: str) -> tuple[str, str]:
        inner, data = self.file(path)
        if is_binary(data):
            raise CoveyError(Code.INVALID_INPUT, f"{shown(inner)} is binary ({len(data):,} bytes)")
        return inner, as_text(data)

    def _link_at(self, path: str) -> str | None:
        inner = resolve(self.store, self.tree, self.workspace.root, path, follow=False)
        return inner if self.store.entry(self.tree, inner) else None

    def _hint(self, path: str) -> str:
        folder, name = posixpath.split(path)
        parent = self.store.entry(self.tree, folder)
        siblings = {n.casefold(): n for n in self.store.listing(parent.id)} if parent else {}
        close = get_close_matches(name.casefold(), siblings, n=2, cutoff=0.8)
        similar = [posixpath.join(folder, siblings[key]) for key in close]
        if not similar:
            similar = [p for p in self.store.files(self.tree) if posixpath.basename(p) == name]
        similar = list(filter(self.may_read, similar))
        return f"; did you mean {some(similar, 3)}?" if similar else ""


async def view_of(ctx: Context, trees: Trees) -> View:
    await trees.fetch(ctx.bus, ctx.tree)
    if not trees.store.has(ctx.tree):
        raise CoveyError(Code.NOT_FOUND, "the snapshot has been collected: take a new one")
    return View(trees.store, ctx.tree, ctx.workspace, ctx.scope.policy)
