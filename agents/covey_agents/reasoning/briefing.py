"""What a step knows before its first turn. It is logged, so that a replay knows the same."""

import asyncio
import posixpath
from typing import Any

from msgspec import Struct

from covey_agents.models.conversation import Media
from covey_agents.reasoning.excerpts import Span
from covey_agents.reasoning.first_code import SHOWN_HITS, first_code, named_in
from covey_agents.reasoning.instructions import NAMES, Instructions
from covey_agents.reasoning.observations import as_text
from covey_agents.reasoning.sections import Keep, Section
from covey_agents.reasoning.sources import Sources
from covey_agents.reasoning.toolbox import Offer, faulty_tools, offers
from covey_agents.workspace import text as workspace_text
from covey_bus.context import Context
from covey_protocol.capability import Capability
from covey_protocol.errors import CoveyError

SEARCHES = ({"source": "code", "limit": 24, "per_file": 8}, {"source": "docs", "limit": 2})
"""Apart, since a task's words match documents best and its work is mostly in code."""
MAX_QUERY_CHARS = 8000
SEARCH_SECONDS = 120
"""The first search of a repository waits for its index."""
PROVIDER_SECONDS = 10
MAX_PROVIDED_CHARS = 6000
MAX_LISTED_PATHS = 80
MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


class Briefing(Struct, frozen=True):
    tools: list[Offer]
    sections: list[Section]
    instructed: list[str]
    """The folders whose instructions are among the sections."""
    notes: list[str]


async def brief(ctx: Context, task: str, sources: Sources | None, read_only: bool) -> Briefing:
    capabilities = await ctx.capabilities()
    providers = _Providers(ctx, task[:MAX_QUERY_CHARS], capabilities)
    # The snapshot is read while the first search of a repository waits for its index.
    (hits, docs), memories, provided, (named, listing) = await asyncio.gather(
        providers.search(),
        providers.memories(),
        providers.plugged_in(),
        asyncio.to_thread(_survey, task[-MAX_QUERY_CHARS:], sources),
    )
    sections, instructed = [*memories, *provided], set[str]()
    if sources:
        paths = [span.path for span in named + hits[:SHOWN_HITS] + docs]
        instructions = Instructions(sources)
        docs = [span for span in docs if posixpath.basename(span.path) not in NAMES]
        code = await asyncio.to_thread(first_code, named, hits, docs, sources, read_only)
        sections = [
            *await asyncio.to_thread(instructions.at_start, paths),
            *sections,
            Section("Files", listing, Keep.AT_FIRST),
            Section("Code that may be relevant", code, Keep.AT_FIRST),
        ]
        instructed = instructions.given
    sections = [section for section in sections if section.text]
    faults = faulty_tools(capabilities)
    sound = {name: each for name, each in capabilities.items() if name not in faults}
    left_out = [f"{name} was not offered: its schema is wrong ({faults[name]})" for name in faults]
    notes = [*providers.notes, *left_out]
    return Briefing(offers(sound, read_only), sections, sorted(instructed), notes)


def from_goal(ctx: Context, task: str, context: str) -> list[Section]:
    scope = ctx.scope
    earlier = "\n\n".join(f"User: {each.text}\nYou: {each.answer}" for each in scope.earlier)
    goal = "" if scope.goal_text in task else scope.goal_text
    check = "" if scope.policy.read_only else scope.check or ""
    sections = [
        Section("The conversation so far", earlier, Keep.WHILE_ROOM),
        Section("The goal, of which your task is a part", goal, Keep.ALWAYS),
        Section("Background", context, Keep.ALWAYS),
        Section("The command that will judge the result", check, Keep.ALWAYS),
    ]
    return [section for section in sections if section.text]


async def attachments(ctx: Context) -> tuple[list[Section], list[Media]]:
    sections, media = [], []
    for attached in ctx.scope.attachments:
        data = await ctx.bus.blobs.get(attached.digest)
        if attached.media_type in MEDIA_TYPES:
            media.append(Media(attached.name, attached.media_type, data))
            text = f"(sent with this message, as {attached.media_type})"
        elif "\0" in (text := workspace_text.as_text(data).replace("\r\n", "\n")):
            text = f"({len(data)} bytes of {attached.media_type}, which cannot be shown)"
        sections.append(Section(f"Attached: {attached.name}", text, Keep.WHILE_ROOM))
    return sections, media


def _survey(task: str, sources: Sources | None) -> tuple[list[Span], str]:
    """The places that the task names, and a listing of the repository."""
    if sources is None:
        return [], ""
    paths = sources.paths if len(sources.paths) <= MAX_LISTED_PATHS else sources.top_level()
    listing = ", ".join(paths[:MAX_LISTED_PATHS]) + (", ..." if paths[MAX_LISTED_PATHS:] else "")
    return named_in(task, sources), listing


class _Providers:
    """Context from other agents. One that is missing, slow or broken is done without."""

    def __init__(self, ctx: Context, task: str, capabilities: dict[str, Capability]) -> None:
        self._ctx, self._task, self._capabilities = ctx, task, capabilities
        self.notes: list[str] = []

    async def search(self) -> list[list[Span]]:
        if self._ctx.current_tree is None:
            return [[] for _ in SEARCHES]
        found = await asyncio.gather(
            *(self._ask("search", SEARCH_SECONDS, query=self._task, **each) for each in SEARCHES)
        )
        return [list(map(Span.of, hits or ())) for hits in found]

    async def memories(self) -> list[Section]:
        recall = self._capabilities.get("recall")
        if recall is None or recall.context or self._ctx.current_tree is None:
            return []
        found = await self._ask("recall", PROVIDER_SECONDS, query=self._task)
        lines = [f"({memory['origin']}) {memory['text']}" for memory in found or ()]
        return [_provided("Remembered (only hints, unless from the user)", lines)]

    async def plugged_in(self) -> list[Section]:
        names = [name for name, capability in self._capabilities.items() if capability.context]
        outputs = await asyncio.gather(
            *(self._ask(name, PROVIDER_SECONDS, task=self._task) for name in names)
        )
        return [_provided(f"From {n}", output) for n, output in zip(names, outputs, strict=True)]

    async def _ask(self, name: str, seconds: float, /, **args: Any) -> Any:
        if name not in self._capabilities:
            return None
        try:
            async with asyncio.timeout(seconds):
                return await self._ctx.request(name, **args)
        except (CoveyError, TimeoutError) as error:
            cause = str(error) or f"no reply in {seconds} s"
            self.notes.append(f"the model started without context from {name}: {cause}")
            return None


def _provided(title: str, output: Any) -> Section:
    return Section(title, as_text(output)[:MAX_PROVIDED_CHARS] if output else "", Keep.WHILE_ROOM)
