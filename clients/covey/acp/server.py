"""Covey as an ACP agent on stdio."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from covey import __version__
from covey.acp.prompts import text_of
from covey.acp.session import MODES, Session
from covey.discovery import Announce
from covey.lasting.client import LastingClient
from covey_agents.workspace.snapshot import find_root
from covey_protocol.errors import INPUT_CODES, Code, CoveyError

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603


async def serve(announce: Announce) -> None:
    """Until the editor closes stdin, which cancels any goal that is under way."""
    async with AsyncExitStack() as lifetime:
        # The SDK answers "method not found" for whatever is missing here.
        await acp.run_agent(cast(acp.Agent, EditorAgent(lifetime, announce)))


class EditorAgent:
    def __init__(self, lifetime: AsyncExitStack, announce: Announce) -> None:
        self._lifetime, self._announce = lifetime, announce
        self._clients: dict[Path, LastingClient] = {}
        self._sessions: dict[str, Session] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._editor = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="covey", title="Covey", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True)
            ),
            auth_methods=[],
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _as_request_errors():
            if not Path(cwd).is_absolute():
                raise CoveyError(Code.INVALID_INPUT, f"cwd must be an absolute path: {cwd}")
            if (root := find_root(Path(cwd))) not in self._clients:
                opening = LastingClient(root, self._announce)
                self._clients[root] = await self._lifetime.enter_async_context(opening)
        if mcp_servers:
            self._announce("note: the editor's MCP servers are not used; name them in config.toml")
        session = Session(self._editor, root, self._clients[root])
        self._sessions[session.id] = session
        self._lifetime.push_async_callback(session.cancel)
        modes = schema.SessionModeState(current_mode_id=session.mode, available_modes=MODES)
        return schema.NewSessionResponse(session_id=session.id, modes=modes)

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        if mode_id not in (known := [mode.id for mode in MODES]):
            raise acp.RequestError(INVALID_PARAMS, f"the modes are {', '.join(known)}")
        self._session(session_id).mode = mode_id
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        session = self._session(session_id)
        with _as_request_errors():
            reason = await session.take_turn(text_of(prompt, session.root))
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            await session.cancel()

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise acp.RequestError.session_not_found(session_id)
        return self._sessions[session_id]


@contextmanager
def _as_request_errors() -> Iterator[None]:
    try:
        yield
    except CoveyError as error:
        number = INVALID_PARAMS if error.code in INPUT_CODES else INTERNAL_ERROR
        raise acp.RequestError(number, error.message, {"code": error.code}) from None
