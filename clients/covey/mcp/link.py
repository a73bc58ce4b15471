"""The connection to one configured MCP server, made again whenever it is lost."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp
import structlog
from mcp import types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from covey_agents.config.mcp import McpServerSettings
from covey_agents.search.sources.marking import quoted, redacted
from covey_protocol.errors import Code, CoveyError

log = structlog.get_logger()

# A first `npx` or `uvx` downloads the server.
START_SECONDS = 120
CALL_WAIT_SECONDS = 20
HEALTHY_SECONDS = 30
LONGEST_PAUSE_SECONDS = 300
MOST_TOOL_PAGES = 100
SHORTEST_SECRET = 8

# Their lines and tracebacks hold URLs, which can hold keys. Each failure is logged here instead.
for _library in ("mcp", "httpx2"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class Link:
    def __init__(
        self, name: str, settings: McpServerSettings, on_change: Callable[[], None]
    ) -> None:
        self.name, self._settings, self._on_change = name, settings, on_change
        self.tools: list[types.Tool] = []
        """As last listed, even while the server is down."""
        self.problem: str | None = "it is starting"
        self._client: mcp.Client | None = None
        self._lost = False
        self._refusal = ""
        self._news, self._wanted, self._tried = (asyncio.Event() for _ in range(3))
        values = [*settings.env.values(), *settings.headers.values(), *settings.args]
        words = [word for value in (*values, settings.url or "") for word in value.split()]
        self.secrets = [w for w in words if len(w) >= SHORTEST_SECRET and not w.startswith("/")]

    async def keep_up(self) -> None:
        pause = 0.0
        while True:
            started, problem = time.monotonic(), "it closed the connection"
            try:
                await self._hold()
            except Exception as error:
                problem = redacted(_cause_of(error), self.secrets)[:300] + self._refusal
            log.warning("MCP server is down", server=self.name, cause=problem)
            self._announce(None, problem)
            healthy = time.monotonic() - started > HEALTHY_SECONDS
            pause = 0.2 if healthy else min(max(0.2, pause * 2), LONGEST_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), pause)

    async def call(
        self, tool: str, arguments: dict[str, Any], on_progress: Callable[[str], None]
    ) -> types.CallToolResult:
        """Never repeated: a server that died in a call may have acted."""

        async def relay(progress: float, total: float | None, message: str | None) -> None:
            on_progress(message or f"{progress:g}")

        client = await self._connected()
        try:
            return await client.call_tool(tool, arguments, progress_callback=relay)
        except mcp.MCPError as error:
            # The second is the SDK's word for an HTTP server that has forgotten us.
            if error.code == types.CONNECTION_CLOSED or error.message == "Session terminated":
                self._lose(client)
                raise CoveyError(
                    Code.AGENT_LOST, f"MCP server '{self.name}' went away; {tool} may have acted"
                ) from None
            wrong = error.code == types.INVALID_PARAMS
            code, cause = Code.INVALID_ARGUMENTS if wrong else Code.TOOL_ERROR, error.message
        except Exception as error:
            code, cause = Code.TOOL_ERROR, _cause_of(error)
        raise CoveyError(code, f"MCP server '{self.name}' failed: {quoted(cause, self.secrets)}")

    async def _connected(self) -> mcp.Client:
        """A call cuts the pause before the next try short."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CALL_WAIT_SECONDS):
                # The first news may be only that the old connection has ended.
                for _ in range(2):
                    if self._client is None:
                        self._wanted.set()
                        await self._tried.wait()
        if self._client is None:
            raise CoveyError(Code.NO_AGENT, f"MCP server '{self.name}' is down: {self.problem}")
        return self._client

    async def _hold(self) -> None:
        self._lost, self._refusal = False, ""
        self._wanted.clear()
        async with (
            asyncio.timeout(START_SECONDS) as patience,
            mcp.Client(self._transport(), message_handler=self._hear, cache=None) as client,
            asyncio.TaskGroup() as group,
        ):
            listening = group.create_task(self._listen(client))
            while not self._lost:
                self._news.clear()
                self.tools = await _tools_of(client)
                patience.reschedule(None)
                self._announce(client, None)
                await self._news.wait()
            listening.cancel()

    async def _listen(self, client: mcp.Client) -> None:
        """Since protocol 2026-07-28, a server tells of new tools only if it is asked to."""
        offered = client.server_capabilities.tools
        if offered and offered.list_changed:
            with suppress(ListenNotSupportedError, SubscriptionLost, mcp.MCPError):
                async with client.listen(tools_list_changed=True) as changes:
                    self._news.set()
                    async for _ in changes:
                        self._news.set()

    def _announce(self, client: mcp.Client | None, problem: str | None) -> None:
        self._client, self.problem = client, problem
        self._tried.set()
        self._tried = asyncio.Event()
        self._on_change()

    def _lose(self, client: mcp.Client | None) -> None:
        if client is self._client:
            self._client, self._lost = None, True
            self._news.set()

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's error for a wrong key does not say so."""
        if response.request.method == "POST":
            self._refusal = f" (HTTP {response.status_code})" if response.is_error else ""

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._news.set()

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        """The SDK's own, relayed, since the SDK tells of a server's end only at the next call."""
        async with AsyncExitStack() as opened:
            incoming, outgoing = await self._open(opened)
            sender, relayed = anyio.create_memory_object_stream[Any]()

            async def relay() -> None:
                with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for message in incoming:
                        await sender.send(message)
                self._lose(self._client)

            async with anyio.create_task_group() as group:
                group.start_soon(relay)
                yield relayed, outgoing
                group.cancel_scope.cancel()

    async def _open(self, opened: AsyncExitStack) -> Any:
        settings = self._settings
        if settings.url:
            timeout = httpx2.Timeout(30, read=None)
            http = httpx2.AsyncClient(
                headers=settings.headers,
                timeout=timeout,
                event_hooks={"response": [self._note_status]},
            )
            await opened.enter_async_context(http)
            return await opened.enter_async_context(
                streamable_http_client(settings.url, http_client=http)
            )
        command = settings.command or ""
        program = mcp.StdioServerParameters(
            command=str(Path(command).expanduser()) if command.startswith("~") else command,
            args=settings.args,
            env=settings.env,
            cwd=Path(settings.cwd).expanduser(),
        )
        return await opened.enter_async_context(stdio_client(program))


async def _tools_of(client: mcp.Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MOST_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"it did not answer in {START_SECONDS} s"
    return " ".join(str(error).split()) or type(error).__name__
