"""The server, and the agents behind it."""

from fastapi import APIRouter, Response
from msgspec import Struct

from covey import __version__
from covey.web.access import HEALTH
from covey.web.hub import TheHub
from covey.web.openapi import described
from covey.web.replies import Json
from covey_protocol.capability import AgentCard, Capability
from covey_protocol.errors import Code, CoveyError

router = APIRouter(tags=["system"])


class Health(Struct):
    status: str


class Server(Struct):
    version: str
    repositories: list[str]
    model: str | None
    """The one that the server's settings name. On a shared bus, agents may have their own."""
    shared: bool


class Fleet(Struct):
    agents: list[AgentCard]
    queues: dict[str, dict[str, int]]
    """By role and lane, how many tasks wait."""


@router.get(HEALTH, **described(Health))
async def check_health(hub: TheHub) -> Response:
    """Whether the server reaches its bus. Needs no token."""
    if not hub.clients[None].is_connected:
        raise CoveyError(Code.BUS_UNAVAILABLE, "the bus is out of reach")
    return Json(Health("ok"))


@router.get("/api/server", **described(Server))
async def get_server(hub: TheHub) -> Response:
    """The version, and the repositories that goals and searches may name."""
    client = await hub.client()
    model = client.settings.model.name or None
    return Json(Server(__version__, list(map(str, hub.roots)), model, client.bus.shared))


@router.get("/api/agents", **described(Fleet))
async def list_agents(hub: TheHub) -> Response:
    """The live agents, their load and their queues."""
    client = await hub.client()
    return Json(Fleet(await client.agents(), await client.queues()))


@router.get("/api/capabilities", **described(dict[str, Capability]))
async def list_capabilities(hub: TheHub) -> Response:
    """What a plan's steps can call, each with the schema of its arguments."""
    return Json(await (await hub.client()).capabilities())
