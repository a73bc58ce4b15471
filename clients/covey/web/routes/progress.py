"""What a goal is doing, and what it did."""

from contextlib import aclosing
from typing import Any

import msgspec
from fastapi import APIRouter, Response

from covey.web.hub import TheGoal, TheHub
from covey.web.live import Picture, pictures
from covey.web.openapi import EVENTS, described
from covey.web.replies import Events, Json, event_stream
from covey.web.views import StepDetail, detail_of
from covey_protocol.events import Event
from covey_protocol.summary import Summary, summarise

router = APIRouter(prefix="/api/goals/{goal_id}", tags=["progress"])


class GoalEvent(msgspec.Struct):
    """`message` is the fact or the progress itself, as the protocol defines it, less its scope."""

    kind: str
    step: str | None
    text: str
    message: dict[str, Any]


@router.get("/events", **described(GoalEvent, media_type=EVENTS))
async def follow_goal(goal: TheGoal, progress: bool = True) -> Response:
    """Every event from the goal's start, named by its `kind`. Then `outcome`, an Outcome."""

    async def events() -> Events:
        async for event in goal.events(progress):
            yield event.kind, _public(event)
        yield "outcome", await goal.result()

    return event_stream(events())


@router.get("/pictures", **described(Picture, media_type=EVENTS))
async def picture_goal(hub: TheHub, goal: TheGoal) -> Response:
    """`picture` events for drawing the goal: first all its nodes and spans, then their changes."""
    client = await hub.client()

    async def events() -> Events:
        async with aclosing(pictures(client, goal, hub.followed)) as stream:
            async for picture in stream:
                yield "picture", picture

    return event_stream(events())


@router.get("/steps/{node}", **described(StepDetail))
async def get_step(hub: TheHub, goal: TheGoal, node: str) -> Response:
    """The thoughts, calls and output of `REVISION:STEP`. A plan's first revision is 0."""
    return Json(detail_of(hub.followed.get(goal.id) or await hub.state(goal), node))


@router.get("/summary", **described(Summary))
async def get_summary(hub: TheHub, goal: TheGoal) -> Response:
    """Time, cost by model, figures by tool, and the files read and written."""
    return Json(summarise(await hub.state(goal)))


def _public(event: Event) -> GoalEvent:
    message = msgspec.to_builtins(event.message)
    # It repeats in every task, and holds the submitter's environment.
    message.pop("scope", None)
    return GoalEvent(event.kind, event.step, event.text, message)
