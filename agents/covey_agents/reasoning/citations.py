"""Finds the places that an answer cites, and checks them against the snapshot."""

import asyncio
import re

from covey_agents.reasoning.sources import Sources
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import some
from covey_bus.context import Context
from covey_protocol.answers import Citation

MAX_MENTIONS, MAX_NAME = 500, 200

_FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
_MENTION = re.compile(
    r"(?<![\w./:@-])(?P<path>[\w./@+-]{0,300}\w)"
    r"(?:(?::L?|#L|`?,? \(?lines? )(?P<start>\d{1,9})(?: ?[-\u2013] ?L?(?P<end>\d{1,9}))?)?"
)
_WORD_START = re.compile(r"""(?<![^\s`'"(\[*])\S""")
_FILE_NAME = re.compile(r"\.(?!(?:com|org|net|io|dev|local|internal)$)[A-Za-z]\w{0,7}$")


async def citations_in(text: str, ctx: Context, trees: Trees) -> tuple[list[Citation], list[str]]:
    """The citations that hold, and those that do not, as the text spells them."""
    sources = await Sources.open(ctx, trees, ctx.current_tree)
    return await asyncio.to_thread(_checked, text, sources) if sources else ([], [])


def _checked(text: str, sources: Sources) -> tuple[list[Citation], list[str]]:
    cited: dict[Citation, None] = {}
    named: dict[str, int] = {}
    false: dict[str, None] = {}
    mentions = (m for m in _MENTION.finditer(_FENCED.sub("", text)) if m["start"] or "." in m[0])
    for mention in list({mention[0]: mention for mention in mentions}.values())[:MAX_MENTIONS]:
        written = mention["path"].removeprefix(f"{sources.root}/").removeprefix("./")
        path = written
        if mention["start"]:
            path = _whole_name(mention, sources) or _resolve(written, sources)
        lines = len(sources.lines(path) or ())
        if not mention["start"]:
            named |= {path: lines} if lines else {}
            continue
        start = int(mention["start"])
        end = int(mention["end"] or start)
        if 1 <= start <= min(end, lines) and end <= lines + 1:
            cited[Citation(path, start, min(end, lines))] = None
        elif lines or (_FILE_NAME.search(path) and not sources.exists(path)):
            false[mention[0]] = None
            named.setdefault(path, 0)
    precise = {citation.path for citation in cited}
    whole = [Citation(path, 1, n) for path, n in named.items() if n and path not in precise]
    return [*cited, *whole], list(false)


def false_citations(places: list[str]) -> str:
    return f"the answer cites what is not in the repository: {some(places)}"


def _whole_name(mention: re.Match[str], sources: Sources) -> str | None:
    """A file whose name starts before the mention, as in `my file.py` or `app/[id]/page.tsx`."""
    end = mention.end("path")
    starts = _WORD_START.finditer(mention.string, max(end - MAX_NAME, 0), mention.start())
    return next(filter(sources.exists, (mention.string[at.start() : end] for at in starts)), None)


def _resolve(path: str, sources: Sources) -> str:
    if sources.exists(path) or not _FILE_NAME.search(path):
        return path
    return sources.ending_with(path) or path
