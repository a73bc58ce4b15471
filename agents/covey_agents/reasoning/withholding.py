"""Keeps a file that the policy hides from showing through a look-up, which names no path."""

import re
from typing import Any

from covey_agents.reasoning.sources import Sources

LOOK_UPS = ("grep", "search", "code_graph")

_PLACE = re.compile(r"(.+?):\d+[-: ]")


def readable_part(output: Any, sources: Sources) -> Any:
    match output:
        case list(hits):
            return [hit for hit in hits if sources.may_read(hit["path"])]
        case {"text": str(text)}:
            return {**output, "text": readable_part(text, sources)}
        case str(text):
            places = ((line, _PLACE.match(line)) for line in text.split("\n"))
            return "\n".join(line for line, at in places if not at or sources.may_read(at[1]))
    return output
