"""A configured MCP server as an agent: each of its tools is a capability."""

import asyncio
from typing import Any

from covey.mcp.link import Link
from covey.mcp.offers import Offer, offers_of, text_of
from covey_agents.config.mcp import ROLE_PREFIX, McpServerSettings
from covey_agents.reasoning.observations import as_text
from covey_agents.search.sources.marking import quoted, untrusted
from covey_bus.address import Address
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError


class Bridge(Agent):
    """It stays on the bus while its server is down, and says why in its `problem` label."""

    def __init__(self, name: str, settings: McpServerSettings) -> None:
        super().__init__(ROLE_PREFIX + name)
        self._settings = settings
        self._link = Link(name, settings, self._take_news)
        self._news = asyncio.Event()
        self._leaving = False

    def stop(self) -> None:
        self._leaving = True
        super().stop()

    async def serve(self, address: Address) -> None:
        """An agent's capabilities are fixed while it serves, so new tools make it join again."""
        self._take_news()
        linking = asyncio.create_task(self._link.keep_up())
        try:
            while not self._leaving:
                offers = self._offers()
                self.capabilities.clear()
                for offer in offers:
                    self._register_tool(offer)
                watching = asyncio.create_task(self._rejoin_unless(offers))
                try:
                    await super().serve(address)
                finally:
                    watching.cancel()
        finally:
            linking.cancel()
            await asyncio.wait([linking])

    def _offers(self) -> list[Offer]:
        return offers_of(self._link.name, self._settings, self._link.tools)

    def _take_news(self) -> None:
        self.labels.pop("problem", None)
        if self._link.problem:
            self.labels["problem"] = self._link.problem
        self._news.set()

    async def _rejoin_unless(self, offers: list[Offer]) -> None:
        await self.ready.wait()
        while self._offers() == offers:
            self._news.clear()
            await self._news.wait()
        if not self._leaving:
            super().stop()

    def _register_tool(self, offer: Offer) -> None:
        # Named so that no tool's own argument has the same name.
        async def call(_covey_context: Context, **arguments: Any) -> dict[str, Any]:
            result = await self._link.call(offer.tool, arguments, _covey_context.progress)
            text = text_of(result) or as_text(result.structured_content)
            if result.is_error:
                cause = quoted(text, self._link.secrets)
                raise CoveyError(Code.TOOL_ERROR, f"{offer.name} failed: {cause}")
            return {"text": untrusted(text), "data": result.structured_content}

        self.capability(
            name=offer.name,
            description=offer.description,
            parameters=offer.parameters,
            effect=offer.effect,
            lane="query",
            once=offer.effect == "execute",
            timeout=self._settings.timeout,
        )(call)
