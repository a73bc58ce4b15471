"""Asks a fake server for turns through the real model layer, without a bus."""

from contextlib import asynccontextmanager

import msgspec

from covey_agents.config.models import ModelSettings
from covey_agents.models.conversation import Prompt, Tool
from covey_agents.models.gateway import Gateway
from covey_agents.models.profile import resolve


def tool(name, *required, **optional):
    properties = {key: {"type": "string"} for key in required}
    properties |= {key: {"type": kind} for key, kind in optional.items()}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return Tool(name, f"Does {name}.", schema)


TOOLS = [
    tool("read_file", "path", start_line="integer"),
    tool("write_file", "path", "content"),
    tool("edit_file", "path", "old", "new", replace_all="boolean"),
    tool("run_shell", "command", timeout="number"),
    tool("list_files", path="string"),
]


def prompt(opening="Fix the total.", **fields):
    return Prompt("You are a coding assistant.", opening, **{"tools": TOOLS} | fields)


@asynccontextmanager
async def asking(server, **settings):
    """Gives `ask(prompt, role)`. What was shown to the user is in `ask.shown`."""
    table = {"name": server.name, "base_url": server.url} | settings
    profile, gateway = resolve(msgspec.convert(table, ModelSettings), {}), Gateway()

    async def ask(sent=None, role="reasoning", output_limit=None):
        def show(text, kind):
            ask.shown.append((kind, text))

        return await gateway.ask(profile, role, sent or prompt(), show, output_limit)

    ask.shown = []
    try:
        yield ask
    finally:
        await gateway.close()
