"""The files of a call, for a plug-in to read."""

from functools import cache
from pathlib import Path

from covey_agents.config.load import state_folder
from covey_agents.workspace.store import LINK, Store
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View, view_of
from covey_bus.context import Context


class Snapshot:
    """It never changes. To change a file, call `write_file` or `edit_file` and take another."""

    def __init__(self, view: View) -> None:
        self._view = view

    @classmethod
    async def of(cls, ctx: Context) -> "Snapshot":
        """Fetches what this machine lacks of the call's tree."""
        return cls(await view_of(ctx, _trees(state_folder())))

    def paths(self) -> list[str]:
        """Every file that the policy lets be read. Links are left out: they may lead nowhere."""
        files = self._view.store.files(self._view.tree).items()
        return sorted(p for p, entry in files if entry.mode != LINK and self._view.may_read(p))

    def read(self, path: str) -> bytes:
        return self._view.file(path)[1]


@cache
def _trees(home: Path) -> Trees:
    return Trees(Store.at(home))
