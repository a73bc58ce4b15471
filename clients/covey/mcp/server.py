"""Covey as an MCP server on stdio: some capabilities as they are, and goals."""

import asyncio
import itertools
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

from anyio import AsyncFile
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from covey import __version__
from covey.client import Client
from covey.discovery import Announce
from covey.lasting.client import LastingClient
from covey.mcp.goal_tools import GoalTools, Report
from covey_agents.reasoning.observations import as_text
from covey_bus.calling import output_of
from covey_bus.context import Context
from covey_bus.handler import Handler
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
STAGES = types.ToolAnnotations(read_only_hint=False, destructive_hint=False)
DESTROYS = types.ToolAnnotations(read_only_hint=False, destructive_hint=True)

CAPABILITIES = ("search", "code_graph", "grep", "recall")
GOAL_TOOLS = {
    "memorize": STAGES,
    "ask": types.ToolAnnotations(read_only_hint=True),
    "start_goal": STAGES,
    "goal_status": READS,
    "goal_diff": READS,
    "cancel_goal": STAGES,
    "apply_goal": DESTROYS,
    "undo_goal": DESTROYS,
}
INSTRUCTIONS = (
    "Covey has an index and a code graph of {root}, always as its files are now. Use search to "
    "find code by meaning, and code_graph for definitions, callers and impact. start_goal hands a "
    "whole change to Covey's workers, and gives a patch to review."
)


async def serve(root: Path, announce: Announce) -> None:
    """Until the host closes stdin. Goals go on after that."""
    async with LastingClient(root, announce) as clients:
        tools = Tools(clients)
        server: Server[Any] = Server(
            "covey",
            version=__version__,
            instructions=INSTRUCTIONS.format(root=root),
            on_list_tools=tools.list,
            on_call_tool=tools.call,
        )
        server.middleware.clear()  # Its spans: the bus makes its own.
        async with stdio_server(stdout=_Wire()) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


class _Wire(AsyncFile[str]):
    """Takes stdout for the protocol, and sends any other output to stderr.

    The SDK's own writer changes threads twice for each message, which takes as long as a search.
    """

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8"))
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    async def write(self, text: Any) -> int:
        return self.wrapped.write(text)

    async def flush(self) -> None:
        self.wrapped.flush()


class Tools:
    def __init__(self, clients: LastingClient) -> None:
        self._clients = clients

    async def list(self, *_: object) -> types.ListToolsResult:
        client = await self._clients.get()
        known = (await client.directory(CAPABILITIES)).known
        offered: dict[str, Any] = {name: known[name] for name in CAPABILITIES if name in known}
        offered |= {name: _handler(name, client, lambda _: None) for name in GOAL_TOOLS}
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=tool.parameters,
                    annotations=GOAL_TOOLS.get(name, READS),
                )
                for name, tool in offered.items()
            ]
        )

    async def call(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        async with _reporting(ctx) as report:
            try:
                output = await self._run(params.name, params.arguments or {}, report)
            except CoveyError as error:
                return types.CallToolResult(
                    content=[types.TextContent(text=f"{error.code}: {error}")], is_error=True
                )
        return types.CallToolResult(
            content=[types.TextContent(text=as_text(output) or "Nothing was found.")],
            structured_content=output if isinstance(output, dict) else {"result": output},
        )

    async def _run(self, name: str, args: dict[str, Any], report: Report) -> Any:
        if name in GOAL_TOOLS:
            handler = _handler(name, await self._clients.get(), report)
            return await handler(cast(Context, None), args)  # No goal tool takes a context.
        if name not in CAPABILITIES:
            hint = did_you_mean(name, [*CAPABILITIES, *GOAL_TOOLS])
            raise CoveyError(Code.UNKNOWN_CAPABILITY, f"no tool is called {name[:80]!r}{hint}")
        client = await self._clients.refreshed()
        return output_of(await client.invoke(name, args, lambda progress: report(progress.text)))


def _handler(name: str, client: Client, report: Report) -> Handler:
    return Handler(name, getattr(GoalTools(client, report), name))


@asynccontextmanager
async def _reporting(ctx: ServerRequestContext[Any]) -> AsyncIterator[Report]:
    """Progress notifications, all sent before the result."""
    count = itertools.count(1)
    sending: list[asyncio.Task[None]] = []

    def report(text: str) -> None:
        sending.append(asyncio.create_task(ctx.session.report_progress(next(count), None, text)))

    try:
        yield report
    finally:
        await asyncio.gather(*sending, return_exceptions=True)
