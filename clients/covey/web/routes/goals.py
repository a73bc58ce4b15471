"""Submitting, listing and steering goals."""

import asyncio
from contextlib import aclosing
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from msgspec import Meta, Struct, convert, structs

from covey.goal import Goal
from covey.web.goal_list import GoalPage, GoalRow
from covey.web.hub import TheGoal, TheHub
from covey.web.openapi import EVENTS, described
from covey.web.replies import Events, Json, body_of, event_stream
from covey_protocol import keys
from covey_protocol.outcome import Approval, GoalStatus, Outcome
from covey_protocol.plan import Plan
from covey_protocol.planfile import write_plan
from covey_protocol.policy import Mode

MAX_PAGE = 1000
MAX_WAIT_SECONDS = 3600

router = APIRouter(prefix="/api", tags=["goals"])


class Submission(Struct, forbid_unknown_fields=True):
    """`plan` is an object, or the text of a plan file. Without `attended`, approvals are denied
    at once, except in interactive mode."""

    goal: str = ""
    repo: str | None = None
    kind: Literal["ask", "change"] = "change"
    plan: Plan | str | None = None
    no_plan: bool = False
    check: str | None = None
    mode: Mode | None = None
    attended: bool | None = None
    follows: str | None = None
    attempts: int = 1
    priority: Annotated[int, Meta(ge=-(2**31), le=2**31)] = 0
    budget: dict[str, float] | None = None


class Retry(Struct, forbid_unknown_fields=True):
    attended: bool | None = None


class Ruling(Struct, forbid_unknown_fields=True):
    granted: bool
    reason: str = ""


class Preview(Struct):
    diff: str | None
    """If a write waits."""
    plan: str | None
    """As YAML, if a plan waits."""


class Accepted(Struct):
    id: str


@router.post("/goals", **described(Accepted, Submission, status=202))
async def submit_goal(request: Request, hub: TheHub) -> Response:
    """Starts a goal on a fresh snapshot of one of the server's repositories."""
    options = structs.asdict(await body_of(request, Submission))
    repo = options.pop("repo")
    client = await hub.clients[hub.root(repo) if repo or hub.roots else None].get()
    if isinstance(options["plan"], str):
        options["plan"] = await client.read_plan(options["plan"])
    return _accepted(await client.submit(**options))


@router.get("/goals", **described(GoalPage))
async def list_goals(
    hub: TheHub,
    status: GoalStatus | None = None,
    repo: Annotated[str | None, Query(description="A repository's path or name.")] = None,
    text: Annotated[str, Query(max_length=200, description="Words, or the start of an id.")] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
    after: str | None = None,
) -> Response:
    """Goals, newest first."""
    await hub.client()
    root = repo if not repo or repo.startswith("/") else str(hub.root(repo))
    return Json(hub.goals.page(limit, after, status, root, text))


@router.get("/events", **described(GoalRow, media_type=EVENTS))
async def watch_goals(hub: TheHub) -> Response:
    """A `ready` event, then a `goal` event whenever any goal changes."""
    await hub.client()

    async def events() -> Events:
        async with aclosing(hub.goals.changes()) as changes:
            await anext(changes)
            yield "ready", {}
            async for rows in changes:
                for row in rows:
                    yield "goal", row

    return event_stream(events())


@router.get("/goals/{goal_id}", **described(Outcome))
async def get_goal(
    hub: TheHub,
    goal: TheGoal,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end.")
    ] = 0,
) -> Response:
    """The goal as it stands: what `covey show --json` prints."""
    if wait:
        result = asyncio.create_task(goal.result())
        stopping = asyncio.create_task(hub.stopping.wait())
        await asyncio.wait([result, stopping], timeout=wait, return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        if result.done():
            return Json(result.result())
        result.cancel()
    return Json(await goal.status())


@router.post("/goals/{goal_id}/cancel", **described(Accepted, status=202))
async def cancel_goal(goal: TheGoal) -> Response:
    """Stops the goal. What it has changed so far stays as its patch."""
    await goal.cancel()
    return _accepted(goal)


@router.post("/goals/{goal_id}/retry", **described(Accepted, Retry, status=202))
async def retry_goal(request: Request, hub: TheHub, goal: TheGoal) -> Response:
    """Runs a failed or cancelled goal again, without redoing the steps that succeeded."""
    retry = await body_of(request, Retry)
    workspace = (await hub.state(goal)).goal.scope.workspace
    client = await hub.clients[hub.root(workspace.root) if workspace else None].get()
    return _accepted(await client.retry(goal.id, retry.attended))


@router.get("/goals/{goal_id}/approvals/{approval_id}", **described(Preview))
async def preview_approval(goal: TheGoal, approval_id: str) -> Response:
    """What granting it would do, where that can be shown better than by its arguments."""
    question = await goal.question(approval_id)
    if keys.place_of(question.key).step == keys.PLAN_APPROVAL:
        return Json(Preview(None, write_plan(convert(question.args, Plan))))
    return Json(Preview(await goal.preview(question), None))


@router.post("/goals/{goal_id}/approvals/{approval_id}", **described(Approval, Ruling))
async def decide_approval(request: Request, goal: TheGoal, approval_id: str) -> Response:
    """Approves or denies one of the goal's `approvals`. The model is told a denial's reason."""
    ruling = await body_of(request, Ruling)
    if ruling.granted:
        return Json(await goal.approve(approval_id))
    return Json(await goal.deny(approval_id, ruling.reason))


def _accepted(goal: Goal) -> Response:
    return Json(Accepted(goal.id), 202, {"Location": f"/api/goals/{goal.id}"})
