"""Writing memories: notes, lessons, and forgetting either."""

import asyncio

import structlog

from covey_agents.config.settings import Settings
from covey_agents.index.memory.access import Remembered
from covey_agents.index.memory.lessons import lesson_of, may_teach
from covey_agents.index.memory.records import USER, Memories, Memory, note
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import End, Fact, Goal
from covey_protocol.state import fold

log = structlog.get_logger()


def register(agent: Agent, settings: Settings, trees: Trees) -> None:
    remembered = Remembered(trees)

    # Staged, in that it touches nothing of the user's and `covey memory forget` undoes it.
    @agent.capability(effect="write", staged=True, rebases=True)
    async def memorize(ctx: Context, text: str) -> Memory:
        """Keep a lasting fact about this repository for later goals."""
        memory = note(text, f"goal {ctx.goal}" if ctx.goal else USER)
        return await Memories(ctx.bus, ctx.workspace).add(memory)

    @agent.capability(effect="write", staged=True, tool=False)
    async def forget_memory(ctx: Context, id: str) -> Memory:
        """Forget the memory with this id, or the only one whose id starts so."""
        if ctx.goal:
            await ctx.approve("a goal asks to forget a memory")
        prefix = id.strip().lower()
        found = [
            each for each in await remembered.all(ctx) if prefix and each.id.startswith(prefix)
        ]
        if not found:
            raise CoveyError(
                Code.NOT_FOUND, f"no memory has the id '{id}': see `covey memory list`"
            )
        if found[1:]:
            raise CoveyError(
                Code.AMBIGUOUS, f"{len(found)} memories have ids that start with '{id}'"
            )
        await Memories(ctx.bus, ctx.workspace).forget(found[0])
        return found[0]

    if settings.knowledge.lessons:
        _learn_from_goals(agent, trees)


def _learn_from_goals(agent: Agent, trees: Trees) -> None:
    ended: asyncio.Queue[End] = asyncio.Queue()

    @agent.subscribe(subjects.ALL_ENDS)
    async def notice(_: str, fact: Fact) -> None:
        if isinstance(fact, End) and may_teach(fact.outcome):
            ended.put_nowait(fact)

    @agent.background
    async def learn(bus: Bus) -> None:
        while end := await ended.get():
            try:
                await _keep_lesson(bus, trees, end)
            except CoveyError as error:
                log.warning("no lesson kept", goal=end.outcome.id, cause=str(error))


async def _keep_lesson(bus: Bus, trees: Trees, end: End) -> None:
    outcome = end.outcome
    goal = await bus.log.find(subjects.submission(outcome.id, end.run), Goal)
    if goal is None and (archived := fold(await bus.log.read(outcome.id))):
        goal = archived.goal
    if goal is None or goal.scope.workspace is None or not (outcome.base and outcome.tree):
        return
    for tree in (outcome.base, outcome.tree):
        await trees.fetch(bus, tree)
    changes = await asyncio.to_thread(trees.store.changes, outcome.base, outcome.tree)
    lesson = lesson_of(outcome, [change.path for change in changes], goal.scope.check)
    await Memories(bus, goal.scope.workspace).add(lesson)
