"""`rename_symbol`."""

import asyncio
import gc
from collections import Counter
from typing import TYPE_CHECKING, Any

from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import counted, shown, some
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.policy import Policy, may_read

if TYPE_CHECKING:
    from covey_agents.index.graph.rename.renaming import Renamed

MAX_LISTED, MAX_SHOWN = 1000, 30
_REASONS = {
    "dynamic": "in code whose meaning is not certain",
    "unparsed": "in files too large to parse",
    "string": "in strings",
    "comment": "in comments",
    "text": "in other files",
}


def register(agent: Agent, trees: Trees) -> None:
    @agent.capability(effect="write", staged=True, rebases=True)
    async def rename_symbol(
        ctx: Context,
        old: str,
        new: str,
        path: str | None = None,
        guessed: bool = False,
        force: bool = False,
    ) -> dict[str, Any]:
        """Rename a definition (name or Class.method) and its uses. path picks one of several."""
        await trees.fetch(ctx.bus, tree := ctx.tree)
        renamed = await asyncio.to_thread(
            _rename, trees.store, tree, old, new, path, guessed, force
        )
        await trees.share(ctx.bus, renamed.tree, tree)
        ctx.tree = renamed.tree
        return report(renamed, ctx.scope.policy)

    agent.on_idle(gc.collect)  # parsed files refer to themselves


def _rename(
    store: Store, tree: str, old: str, new: str, path: str | None, guessed: bool, force: bool
) -> "Renamed":
    # Imported here, so that an executor that never renames holds no graph code.
    from covey_agents.index.graph.cache import Graphs
    from covey_agents.index.graph.rename.renaming import rename

    return rename(Graphs(store), tree, old, new, path, guessed, force)


def report(renamed: "Renamed", policy: Policy) -> dict[str, Any]:
    readable = (each for each in dict.fromkeys(renamed.undecided) if may_read(policy, each.path))
    left = sorted(readable, key=lambda each: list(_REASONS).index(each.reason))
    first = renamed.symbols[0]
    others = list(dict.fromkeys(each.qualified for each in renamed.symbols))[1:]
    summary = f"Renamed {first.kind} `{first.qualified}` to `{renamed.name}`"
    if others:
        summary += f", with {some(others, 5)}"
    places, files = sum(renamed.edits.values()), len(renamed.edits)
    summary += f": {counted(places, 'place')} in {counted(files, 'file')}."
    if renamed.inferred:
        summary += f" At {counted(renamed.inferred, 'place')}, only the name says that it is meant."
    if renamed.may_override:
        summary += " Its class has a base outside the repository: check that it overrode nothing."
    for source, target in renamed.moved.items():
        summary += f" Moved {shown(source)} to {shown(target)}."
    if renamed.namesakes:
        summary += f" Left alone, as unrelated: {some(renamed.namesakes, 5)}."
    reasons = Counter(each.reason for each in left)
    if left:
        counts = ", ".join(f"{count:,} {_REASONS[reason]}" for reason, count in reasons.items())
        where = some(list(dict.fromkeys(f"{each.path}:{each.line}" for each in left)), 8)
        summary += f" The old name remains on lines for you to judge ({counts}): {where}."
    lines = [f"{each.path}:{each.line} ({each.reason}) | {each.code}" for each in left[:MAX_SHOWN]]
    if reasons["dynamic"]:
        lines.append("Edit those that mean it. With guessed=true, a rename includes such code.")
    return {
        "summary": summary,
        "text": "\n".join([summary, *lines]),
        "changed": [shown(renamed.moved.get(path, path)) for path in renamed.edits],
        "renamed": places,
        "undecided": left[:MAX_LISTED],
    }
