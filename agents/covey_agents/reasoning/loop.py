"""The ReAct loop. Each state is a method that returns the next state.

    think -> act -> think          the reply holds calls
    think -> correct -> think      the reply is unusable
    think -> shrink -> think       the prompt did not fit
    think -> conclude -> (end)     the reply is an answer
    act -> conclude -> (end)       an answer came with the calls, and they succeeded
    conclude -> think              the answer stands in for work that was not done
    act, correct, conclude -> escalate -> think, or fail if there is no stronger model

It acts only on logged values, so after a crash it runs again from the top and ends up where it was.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from covey_agents.models.conversation import Exchange, Turn
from covey_agents.reasoning import prompts
from covey_agents.reasoning.citations import false_citations
from covey_agents.reasoning.headway import Headway
from covey_agents.reasoning.shortfalls import Shortfalls
from covey_agents.reasoning.step import Step
from covey_agents.reasoning.transcript import room_in
from covey_agents.reasoning.turns import Assignment
from covey_protocol.answers import Answer
from covey_protocol.errors import Code, CoveyError, Failure

State = Callable[[], Awaitable[Any]]

MAX_OVERFLOWS = 5
"""In a row. A server that does not state its window is met by shrinking until the prompt fits."""
SHRINK_TO = 0.7


class Loop:
    def __init__(self, step: Step, model: Assignment) -> None:
        self._step, self._model, self._transcript = step, model, step.transcript
        self._headway = Headway()
        self._overflows = 0
        self._shortfalls = Shortfalls(step)
        self._reminded_of: str | None = None
        """The answer that got a reminder, since its last calls."""

    async def run(self) -> Answer:
        state: State | Answer = self.think
        while not isinstance(state, Answer):
            state = await state()
        return state

    async def think(self) -> State:
        if self._transcript.compact():
            self._step.ctx.progress("shortened the conversation to fit the model's window")
        turn = await self._step.turns.take(self._model, self._transcript.prompt)
        if turn.overflow:
            return partial(self.shrink, turn)
        self._overflows = 0
        if turn.window:
            self._transcript.room = min(self._transcript.room, room_in(turn.window))
        if turn.problem:
            return partial(self.correct, turn)
        if turn.calls:
            return partial(self.act, turn)
        return partial(self.conclude, Exchange(turn), turn.text)

    async def act(self, turn: Turn) -> State:
        acted = await self._step.run(turn)
        if acted.answer:
            self._step.ctx.progress(acted.answer, "text")
            return partial(self.conclude, acted.exchange, acted.answer)
        self._reminded_of = None
        failure = self._headway.acted(acted, self._step.ctx.current_tree)
        repeating = prompts.REPEATING if self._headway.repeating else ""
        return self._go_on(acted.exchange.remarking(repeating), failure)

    async def correct(self, turn: Turn) -> State:
        complaint = prompts.UNUSABLE.format
        results = [
            complaint(problem=call.problem) if call.problem else prompts.NOT_RUN
            for call in turn.calls
        ]
        told = any(call.problem for call in turn.calls)
        remark = "" if told else complaint(problem=turn.problem)
        return self._go_on(Exchange(turn, results, remark), self._headway.unusable(turn))

    async def shrink(self, turn: Turn) -> State:
        transcript, refused = self._transcript, self._transcript.prompt.tokens
        stated = room_in(turn.window)
        transcript.room = stated if stated < refused else int(refused * SHRINK_TO)
        transcript.compact()
        self._overflows += 1
        if transcript.prompt.tokens >= refused or self._overflows >= MAX_OVERFLOWS:
            raise self._step.does_not_fit(turn.model, turn.window)
        self._step.turns.note(f"the conversation was shortened to fit the window of {turn.model}")
        return self.think

    async def conclude(self, last: Exchange, answer: str) -> State | Answer:
        citations, false = await self._step.citations(answer)
        said = answer.lstrip("*_# ")
        doubt = None
        if said.startswith(prompts.UNSURE):
            question = " ".join(said.removeprefix(prompts.UNSURE).lstrip("*_").split())
            doubt = Failure(Code.NEEDS_INPUT, f"it is not sure: {question}")
        elif short := self._shortfalls.of(answer):
            if self._reminded_of is None:
                self._reminded_of = answer
                return self._go_on(last.remarking(short.reminder), None)
            if self._step.did_nothing:  # otherwise the check can judge its work
                words = "\n\n".join(dict.fromkeys([self._reminded_of, answer]))
                doubt = Failure(Code.NOT_ACHIEVED, short.fault, {"answer": words})
        elif false and self._model.stronger:
            doubt = Failure(Code.NOT_ACHIEVED, false_citations(false))
        if doubt:
            return partial(self.escalate, last, doubt)
        if false:
            self._step.turns.note(false_citations(false))
        for remark in await self._step.remarks_on_files():
            self._step.turns.note(remark)
        return Answer(answer, citations, self._step.turns.notes)

    async def escalate(self, last: Exchange, failure: Failure) -> State:
        weaker = self._model
        if weaker.stronger is None:
            message = f"{weaker.model} stopped, as {failure.message}"
            raise CoveyError(failure.code, message, failure.details)
        self._model, self._headway = await self._step.turns.assign(weaker.stronger), Headway()
        self._reminded_of = None
        self._step.turns.note(
            f"{self._model.model} took over from {weaker.model}: {failure.message}"
        )
        self._transcript.room = room_in(self._model.window)
        handover = prompts.TAKING_OVER.format(reason=failure.message)
        self._transcript.add(last.remarking(handover))
        return self.think

    def _go_on(self, exchange: Exchange, failure: Failure | None) -> State:
        if failure:
            return partial(self.escalate, exchange, failure)
        self._transcript.add(exchange)
        return self.think
