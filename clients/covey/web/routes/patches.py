"""Reviewing a goal's patch, and writing it to the repository that the goal names."""

import asyncio

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from covey.web.diffs import Diff, diff_of
from covey.web.hub import TheGoal, TheHub
from covey.web.openapi import described
from covey.web.replies import Json, body_of

DIFF = "text/x-diff"

router = APIRouter(prefix="/api/goals/{goal_id}", tags=["patches"])


class Application(Struct, forbid_unknown_fields=True):
    """`selection` gives, by path, the indexes of the hunks to take, or null for the whole file.
    `repo` is for a goal that came from another machine."""

    selection: dict[str, list[int] | None] | None = None
    repo: str | None = None


class Written(Struct):
    applied: bool
    files: list[str]


@router.get("/patch", **described(str, media_type=DIFF))
async def get_patch(goal: TheGoal) -> Response:
    """The patch, as `git apply` takes it."""
    patch = await goal.changes()
    return Response(await asyncio.to_thread(lambda: patch.text), media_type=DIFF)


@router.get("/diff", **described(Diff))
async def get_diff(goal: TheGoal, colour: bool = False) -> Response:
    """The patch as files and hunks, with syntax colours if they are asked for."""
    return Json(await asyncio.to_thread(diff_of, await goal.changes(), colour))


@router.post("/apply", **described(Written, Application))
async def apply_patch(request: Request, hub: TheHub, goal: TheGoal) -> Response:
    """Writes the patch or a part of it to the user's files, all or nothing."""
    wanted = await body_of(request, Application)
    patch = await goal.patch(hub.root(wanted.repo) if wanted.repo else None)
    files = await asyncio.to_thread(patch.apply, wanted.selection)
    return Json(Written(patch.applied, files))


@router.post("/undo", **described(Written))
async def undo_patch(goal: TheGoal) -> Response:
    """Reverses `apply`, keeping later edits."""
    return Json(Written(False, await goal.undo()))
