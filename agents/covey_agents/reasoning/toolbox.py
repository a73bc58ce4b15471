"""The tools of one step: which are offered, and how a reply's calls are run."""

import asyncio
from itertools import groupby
from typing import Any

from msgspec import Struct

from covey_agents.models.conversation import Call, Tool
from covey_agents.reasoning.finishing import FINISH
from covey_agents.reasoning.outputs import READ_OUTPUT
from covey_bus.context import Context
from covey_protocol.capability import Capability
from covey_protocol.facts import Result
from covey_protocol.routing import OWNERS
from covey_protocol.validation import schema_fault

READING = ("read", "network")
OWN_TOOLS = (READ_OUTPUT.name, FINISH.name)
"""The step answers these itself."""
UNSAID = ("title", "minimum", "maximum", "exclusiveMinimum", "minLength")
"""Every turn would pay for these. The tool still checks them."""


class Offer(Struct, frozen=True):
    tool: Tool
    reads_only: bool


def faulty_tools(capabilities: dict[str, Capability]) -> dict[str, str]:
    """Plug-ins' tools whose schemas are wrong, and why. One would have every request refused."""
    plugged_in = (each for name, each in capabilities.items() if each.tool and name not in OWNERS)
    return {each.name: fault for each in plugged_in if (fault := schema_fault(each))}


def offers(capabilities: dict[str, Capability], read_only: bool) -> list[Offer]:
    """In the order of their names, so that the prompt's prefix is the same for every goal."""
    return [
        Offer(Tool(name, " ".join(each.description.split()), _lean(each.parameters)), reads)
        for name, each in sorted(capabilities.items())
        if each.tool and name not in OWN_TOOLS
        if (reads := each.effect in READING) or not read_only
    ]


class Toolbox:
    def __init__(self, ctx: Context, offered: list[Offer]) -> None:
        self._ctx = ctx
        self.reading = {offer.tool.name for offer in offered if offer.reads_only}
        self.tools = [offer.tool for offer in offered] + [READ_OUTPUT]
        if not all(offer.reads_only for offer in offered):
            self.tools.append(FINISH)

    async def run(self, calls: list[Call]) -> list[Result]:
        """Neighbouring reads run at once. Anything else waits for what comes before it."""
        results: list[Result] = []
        for reading, group in groupby(calls, lambda call: call.name in self.reading):
            if reading:
                results += await asyncio.gather(*map(self._invoke, group))
                continue
            for call in group:
                results.append(result := await self._invoke(call))
                self._ctx.current_tree = result.tree or self._ctx.current_tree
        return results

    async def _invoke(self, call: Call) -> Result:
        return await self._ctx.invoke(call.name, call.arguments, by_model=True)


def _lean(schema: Any) -> Any:
    """The schema without what tells a model nothing: an optional value may simply be left out."""
    if not isinstance(schema, dict):
        return schema
    lean = {key: value for key, value in schema.items() if key not in UNSAID}
    if lean.get("additionalProperties") is False:
        del lean["additionalProperties"]
    if "default" in lean and not lean["default"]:
        options = [option for option in lean.get("anyOf", []) if option != {"type": "null"}]
        del lean["default"]
        if len(options) == 1:
            del lean["anyOf"]
            lean = _lean(options[0]) | lean
    if "properties" in lean:
        lean["properties"] = {name: _lean(value) for name, value in lean["properties"].items()}
    return lean
