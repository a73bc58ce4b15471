"""The code that a look-up points to. Given with its result, it saves the turn spent reading it."""

import re
from typing import Any

from covey_agents.reasoning.excerpts import Span, render
from covey_agents.reasoning.sources import Sources

ROOM_CHARS = 8000
MAX_DEFINITIONS, MAX_MATCHES, BEST_HITS = 4, 6, 3
"""With more definitions or matches than this, the model has yet to choose among them."""
AROUND_MATCH = 6

_MATCH = re.compile(r"^(.+?):(\d+):", re.MULTILINE)


def pointed_to(tool: str, arguments: dict[str, Any], output: Any) -> list[Span]:
    match tool, output:
        case "code_graph", {"results": list(found)} if arguments.get("query") == "def":
            return list(map(Span.of, found)) if len(found) <= MAX_DEFINITIONS else []
        case "search", list(hits):
            return list(map(Span.of, hits[:BEST_HITS]))
        case "grep", str(text) if len(matches := _MATCH.findall(text)) <= MAX_MATCHES:
            return [Span.around(path, int(line), AROUND_MATCH) for path, line in matches]
    return []


def code_of(spans: list[Span], sources: Sources) -> str:
    return render(spans, sources, ROOM_CHARS)
