"""Searching and reading code. Both go through the agents, so a snapshot's exclusions hold."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from msgspec import Struct, structs

from covey.web.colours import Pieces, coloured
from covey.web.hub import TheGoal, TheHub
from covey.web.openapi import described
from covey.web.replies import Json
from covey_bus.calling import output_of
from covey_protocol.errors import Code, CoveyError
from covey_protocol.report import outcome_of
from covey_protocol.scope import Scope

Positive = Annotated[int, Query(ge=1, le=2**31)]

router = APIRouter(prefix="/api", tags=["code"])


class Excerpt(Struct):
    start_line: int
    lines: list[Pieces]


@router.get("/search", **described(list[dict[str, Any]]))
async def search(
    hub: TheHub,
    query: str,
    repo: str | None = None,
    limit: Positive = 20,
    source: Annotated[str | None, Query(description="code, docs or commits.")] = None,
    path: Annotated[str | None, Query(description="A file, folder or glob.")] = None,
    language: str | None = None,
) -> Response:
    """Hits in the files as they are now, best first: what `covey search --json` prints."""
    filters = {"source": source, "path": path, "language": language}
    given = {name: value for name, value in filters.items() if value}
    client = await hub.clients[hub.root(repo)].refreshed()
    return Json(await client.call("search", query=query, limit=limit, **given))


@router.get("/graph", **described(dict[str, Any]))
async def ask_graph(
    hub: TheHub,
    query: Annotated[str, Query(description="def, refs, callers, impact and so on.")],
    symbol: str = "",
    path: Annotated[str | None, Query(description="What defines the symbol.")] = None,
    limit: Positive | None = None,
    repo: str | None = None,
) -> Response:
    """The code graph of the files as they are now: what `covey graph --json` prints."""
    client = await hub.clients[hub.root(repo)].refreshed()
    return Json(await client.call("code_graph", query=query, symbol=symbol, path=path, limit=limit))


@router.get("/file", **described(Excerpt))
async def read_file(
    hub: TheHub, path: str, start_line: Positive, end_line: Positive, repo: str | None = None
) -> Response:
    """Lines of a file as it is now."""
    client = await hub.clients[hub.root(repo)].refreshed()
    text = await client.call("read_file", path=path, start_line=start_line, end_line=end_line)
    return _excerpt(path, start_line, text)


@router.get("/goals/{goal_id}/citations/{index}", **described(Excerpt))
async def read_citation(hub: TheHub, goal: TheGoal, index: int) -> Response:
    """The lines that the answer cites, from the goal's own tree."""
    state = await hub.state(goal)
    outcome, scope = outcome_of(state), state.goal.scope
    if not 0 <= index < len(outcome.citations):
        raise CoveyError(Code.NOT_FOUND, f"goal {goal.id} has no citation {index}")
    cited = outcome.citations[index]
    args = {"path": cited.path, "start_line": cited.start_line, "end_line": cited.end_line}
    reading = Scope(workspace=scope.workspace, policy=structs.replace(scope.policy, patience=0))
    result = await (await hub.client()).dispatch("read_file", args, reading, outcome.tree)
    return _excerpt(cited.path, cited.start_line, output_of(result))


def _excerpt(path: str, start_line: int, text: str) -> Response:
    source = text.removesuffix("\n").encode()
    lines = coloured(path, source, range(source.count(b"\n") + 1))
    return Json(Excerpt(start_line, list(lines.values())))
