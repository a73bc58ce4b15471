"""A step's conversation, kept inside the model's window.

Between compactions it only grows at its end, so a provider's cache keeps serving it. Compacting
costs no turn: old exchanges become a line each, and the task, plan and instructions stay.
"""

from dataclasses import replace

from msgspec import structs

from covey_agents.models.conversation import Exchange, Prompt, tokens_in
from covey_agents.reasoning.outputs import Outputs
from covey_agents.reasoning.sections import Keep, Section
from covey_protocol.events import brief_call

ASSUMED_WINDOW = 128_000
LARGEST_USEFUL_WINDOW = 200_000
REPLY_TOKENS = 8192
MAX_RESULT_TOKENS = 8000
LEAST_TOKENS = 120
"""Nothing is cut to less than this."""
PLAN_CHARS, NOTE_CHARS, OUTCOME_CHARS = 1200, 200, 80
MAX_SECTION_SHARE = 0.25


def room_in(window: int | None) -> int:
    """The tokens that a prompt may take, leaving enough for the reply."""
    window = min(window or ASSUMED_WINDOW, LARGEST_USEFUL_WINDOW)
    return window - min(window // 5, REPLY_TOKENS)


class Transcript:
    def __init__(self, prompt: Prompt, task: str, sections: list[Section], room: int) -> None:
        self.prompt, self.room, self.outputs = prompt, room, Outputs()
        self._task = task
        self._sections = sections
        self._allowances = [tokens_in(section.text) for section in sections]
        self._plan = ""
        self._digest: list[str] = []
        self._forgotten = 0
        self._compose()
        self._shorten_sections(Keep.WHILE_ROOM, self._midway())

    def add(self, exchange: Exchange) -> None:
        self.prompt.exchanges.append(exchange)

    def pin(self, sections: list[Section]) -> None:
        """These join the opening at the next compaction, so that they outlast their exchange."""
        self._sections += sections
        self._allowances += [tokens_in(section.text) for section in sections]

    def result_tokens(self, results: int) -> int:
        """How much each of a turn's results may take."""
        share = (self.room - self._essential()) // 2 // max(results, 1)
        return max(LEAST_TOKENS, min(share, MAX_RESULT_TOKENS))

    def compact(self) -> bool:
        """Goes well under the limit, so as not to be due again soon. False if it was not due."""
        prompt = self.prompt
        if prompt.tokens <= self.room:
            return False
        self._compose()
        target = self._midway()
        self._shorten_sections(Keep.AT_FIRST, target)
        self._fold(target, keep=1)
        self._shorten_sections(Keep.WHILE_ROOM, self.room)
        if prompt.exchanges and prompt.tokens > self.room:
            last = prompt.exchanges[-1]
            tokens = self.result_tokens(len(last.results))
            results = [self.outputs.cut(text, tokens) for text in last.results]
            prompt.exchanges[-1] = replace(last, results=results)
        self._shorten_sections(Keep.ALWAYS, self.room, only_over=self.room * MAX_SECTION_SHARE)
        self._fold(self.room, keep=0)
        self._shorten_sections(Keep.ALWAYS, self.room)
        return True

    def _essential(self) -> int:
        kept = zip(self._sections, self._allowances, strict=True)
        pinned = sum(tokens for section, tokens in kept if section.keep is Keep.ALWAYS)
        return tokens_in(self.prompt.system + self._task) + self.prompt.tool_tokens + pinned

    def _midway(self) -> int:
        return min(self.room, (self._essential() + self.room) // 2)

    def _shorten_sections(self, up_to: Keep, target: int, only_over: float = 0) -> None:
        def expendable(index: int) -> tuple[int, int]:
            return self._sections[index].keep, -self._allowances[index]

        for index in sorted(range(len(self._sections)), key=expendable):
            keep, allowed = self._sections[index].keep, self._allowances[index]
            excess = self.prompt.tokens - target
            if excess <= 0 or keep > up_to:
                return
            least = 0 if keep is Keep.AT_FIRST else max(LEAST_TOKENS, int(only_over))
            self._allowances[index] = min(allowed, max(allowed - excess, least))
            self._compose()

    def _fold(self, target: int, keep: int) -> None:
        exchanges = self.prompt.exchanges
        digest_tokens = max(LEAST_TOKENS, (self.room - self._essential()) // 5)
        while len(exchanges) > keep and self.prompt.tokens > target:
            exchange = exchanges.pop(0)
            if not self._plan and not exchange.turn.problem:
                self._plan = exchange.turn.text[:PLAN_CHARS]
            self._digest += _in_brief(exchange)
            while tokens_in("\n".join(self._digest)) > digest_tokens:
                del self._digest[0]
                self._forgotten += 1
            self._compose()

    def _compose(self) -> None:
        parts = [
            self._shortened(section, tokens)
            for section, tokens in zip(self._sections, self._allowances, strict=True)
            if tokens >= min(LEAST_TOKENS, tokens_in(section.text))
        ]
        parts.append(f"# Task\n{self._task}")
        if self._plan:
            parts.append(f"# What you said at the start\n{self._plan}")
        if self._digest:
            gap = f" ({self._forgotten} older lines are left out)" if self._forgotten else ""
            parts.append("\n".join([f"# What you have done so far{gap}", *self._digest]))
        self.prompt.opening = "\n\n".join(parts)

    def _shortened(self, section: Section, tokens: int) -> str:
        text = self.outputs.cut(section.text, tokens, keep_end=section.keep is not Keep.AT_FIRST)
        return str(structs.replace(section, text=text))


def _in_brief(exchange: Exchange) -> list[str]:
    turn = exchange.turn
    if turn.problem:
        return []
    said = [f"You said: {_one_line(turn.text, NOTE_CHARS)}"] if turn.text else []
    return said + [
        f"{brief_call(call.name, call.arguments)} -> {_one_line(result, OUTCOME_CHARS)}"
        for call, result in zip(turn.calls, exchange.results, strict=True)
    ]


def _one_line(text: str, chars: int) -> str:
    return " ".join(text[:chars].split())
