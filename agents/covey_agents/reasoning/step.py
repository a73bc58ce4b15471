"""What the loop works with in one step: its tools, its transcript and the snapshot."""

import asyncio
import re
from dataclasses import dataclass

from covey_agents.models.conversation import Call, Exchange, Prompt, Turn
from covey_agents.reasoning import finishing, lookahead, prompts
from covey_agents.reasoning.briefing import Briefing, attachments, brief, from_goal
from covey_agents.reasoning.citations import citations_in
from covey_agents.reasoning.instructions import Instructions
from covey_agents.reasoning.observations import observe
from covey_agents.reasoning.outputs import READ_OUTPUT
from covey_agents.reasoning.sections import Keep, Section
from covey_agents.reasoning.sources import Sources
from covey_agents.reasoning.toolbox import OWN_TOOLS, Toolbox
from covey_agents.reasoning.transcript import Transcript, room_in
from covey_agents.reasoning.turns import Assignment, Turns
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context
from covey_protocol.answers import Citation
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import Result
from covey_protocol.policy import PATH_ARGUMENTS
from covey_protocol.routing import OWNERS

SMALL_WINDOW = 8000
MAX_COMMAND_WORDS = 200
MAX_BROKEN_FILES = 5


@dataclass
class Acted:
    """What came of a reply's calls."""

    exchange: Exchange
    errors: list[Failure]
    all_failed: bool
    answer: str | None
    """The one that came with them, if it stands."""


class Step:
    transcript: Transcript
    _toolbox: Toolbox
    _instructions: Instructions | None
    _read_only: bool

    def __init__(self, ctx: Context, turns: Turns, trees: Trees) -> None:
        self.ctx, self.turns, self._trees = ctx, turns, trees
        self._first_tree = ctx.current_tree
        self._acted_elsewhere = False
        self.edit_missed = False
        """An edit failed in a way that the model could put right."""

    @property
    def did_nothing(self) -> bool:
        """No file differs, and no call has changed anything else, as a plug-in's may."""
        return self.ctx.current_tree == self._first_tree and not self._acted_elsewhere

    async def prepare(self, task: str, context: str, role: str, read_only: bool) -> Assignment:
        ctx = self.ctx
        sources = await Sources.open(ctx, self._trees, ctx.current_tree)
        # The provider's SDK is imported while the search runs.
        briefed = asyncio.create_task(
            ctx.record("briefing", lambda: brief(ctx, task, sources, read_only), Briefing)
        )
        try:
            model = await self.turns.assign(role)
            briefing = await briefed
        finally:
            briefed.cancel()
        attached, media = await attachments(ctx)
        self._toolbox = Toolbox(ctx, briefing.tools)
        self._instructions = Instructions(sources, briefing.instructed) if sources else None
        self._read_only = read_only
        system = prompts.QUESTION if read_only else prompts.CHANGE
        self.transcript = Transcript(
            Prompt(system, "", media, tools=self._toolbox.tools, wants_change=not read_only),
            task,
            [
                *briefing.sections,
                *await self._changes(sources),
                *attached,
                *from_goal(ctx, task, context),
            ],
            room_in(model.window),
        )
        for note in briefing.notes:
            self.turns.note(note)
        if model.window and model.window < SMALL_WINDOW:
            self.turns.note(f"{model.model} has a window of only {model.window} tokens; {_ENLARGE}")
        self.transcript.compact()
        if model.cannot_hold(self.transcript.prompt):
            raise self.does_not_fit(model.model, model.window)
        return model

    async def _changes(self, sources: Sources | None) -> list[Section]:
        """What earlier goals and steps left, which "add a test for it" gives search no word of."""
        if not (sources and (base := self.ctx.workspace.base)) or base == self._first_tree:
            return []
        await self._trees.fetch(self.ctx.bus, base)
        patch = await asyncio.to_thread(sources.changed_since, base)
        return [Section("Changed so far, and already in the files", patch, Keep.AT_FIRST)]

    async def run(self, turn: Turn) -> Acted:
        dispatched = [call for call in turn.calls if call.name not in OWN_TOOLS]
        tree = self.ctx.current_tree
        results = await self._toolbox.run(dispatched)
        errors = [result.error for result in results if result.error]
        if stopped := next((error for error in errors if error.code == Code.CANCELLED), None):
            raise CoveyError.of(stopped)
        observed = {}
        for call, result in zip(dispatched, results, strict=True):
            tree = result.tree or tree
            if not result.error and call.name not in self._toolbox.reading:
                self._acted_elsewhere |= OWNERS.get(call.name) != "executor"
            elif result.error and call.name == "edit_file":
                self.edit_missed |= result.error.code not in (Code.DENIED, Code.FORBIDDEN_PATH)
            observed[call.id] = await self._observe(call, result, tree)
        instructions = self._new_instructions(dispatched)
        by_id = {call.id: result for call, result in zip(dispatched, results, strict=True)}
        objection = finishing.objection(turn.calls, by_id, self._toolbox.reading)
        objection = objection or (instructions and "there are instructions that you had not seen")

        outputs, tokens = self.transcript.outputs, self.transcript.result_tokens(len(turn.calls))
        texts, answer = [], None
        for call in turn.calls:
            if call.name == READ_OUTPUT.name:
                texts.append(outputs.read(call.arguments["id"], call.arguments["offset"], tokens))
            elif call.name != finishing.FINISH.name:
                texts.append(outputs.cut(observed[call.id], tokens))
            elif objection:
                texts.append(f"Not finished, as {objection}.")
            else:
                texts.append("All calls succeeded.")
                answer = call.arguments["answer"].strip()
        failed = bool(errors) and len(errors) == len(dispatched)
        return Acted(Exchange(turn, texts, instructions), errors, failed, answer)

    async def _observe(self, call: Call, result: Result, tree: str | None) -> str:
        spans = lookahead.pointed_to(call.name, call.arguments, result.output)
        if not spans or (sources := await Sources.open(self.ctx, self._trees, tree)) is None:
            return observe(result)
        code = await asyncio.to_thread(lookahead.code_of, spans, sources)
        return f"{observe(result)}\n\n{code}".rstrip()

    def _new_instructions(self, calls: list[Call]) -> str:
        """Those of the folders that these calls are the first to touch."""
        if self._instructions is None:
            return ""
        paths = [str(call.arguments.get(name, "")) for call in calls for name in PATH_ARGUMENTS]
        for call in calls:
            words = re.findall(r"[\w./-]+", str(call.arguments.get("command", "")))
            paths += words[:MAX_COMMAND_WORDS]
        root = f"{self.ctx.workspace.root}/"
        sections = self._instructions.governing(path.removeprefix(root) for path in paths)
        self.transcript.pin(sections)
        return "\n\n".join(map(str, sections))

    async def citations(self, text: str) -> tuple[list[Citation], list[str]]:
        return await citations_in(text, self.ctx, self._trees)

    async def remarks_on_files(self) -> list[str]:
        """What the user should know of the tree that the step leaves, whatever the model says."""
        ctx = self.ctx
        if ctx.current_tree == self._first_tree:
            return [] if self._read_only else ["a model's step changed no file"]
        sources = await Sources.open(ctx, self._trees, ctx.current_tree)
        if not (sources and (base := ctx.workspace.base or self._first_tree)):
            return []
        await self._trees.fetch(ctx.bus, base)
        return (await asyncio.to_thread(sources.broken_since, base))[:MAX_BROKEN_FILES]

    def does_not_fit(self, model: str, window: int | None) -> CoveyError:
        size = f" of {window} tokens" if window else ""
        return CoveyError(
            Code.CONTEXT_OVERFLOW,
            f"the task and tools take about {self.transcript.prompt.tokens} tokens, too many for "
            f"the context window{size} of {model}; shorten the task, or {_ENLARGE}",
        )


_ENLARGE = "give its server a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
