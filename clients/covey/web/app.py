"""Puts the API, the static files and the guard together."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from covey import __version__
from covey.web.access import Access, Guard
from covey.web.hub import Hub
from covey.web.openapi import document
from covey.web.replies import Json, error_reply
from covey.web.routes import code, goals, patches, progress, system
from covey_protocol.errors import Code, CoveyError

STATIC = Path(__file__).with_name("static")


def build(hub: Hub, access: Access) -> ASGIApp:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="Covey",
        version=__version__,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.hub = hub
    for module in (goals, progress, patches, code, system):
        app.include_router(module.router)
    for kind in (CoveyError, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _explain)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/openapi.json", include_in_schema=False)
    async def description() -> Response:
        return Json(document(app))

    app.mount("/static", StaticFiles(directory=STATIC))
    return Guard(app, access)


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case CoveyError():
            return error_reply(error)
        case RequestValidationError():
            first = error.errors()[0]
            message = f"the parameter '{first['loc'][-1]}': {first['msg'].lower()}"
            return error_reply(CoveyError(Code.INVALID_INPUT, message))
        case HTTPException():
            kind = Code.NOT_FOUND if error.status_code == 404 else Code.INVALID_INPUT
            message = f"{request.method} {request.scope['path'][:200]!r}: {error.detail.lower()}"
            return error_reply(CoveyError(kind, f"{message}; see /openapi.json"), error.status_code)
        case OSError():
            return error_reply(CoveyError(Code.IO_ERROR, str(error)))
    return error_reply(
        CoveyError(Code.INTERNAL, "a bug in Covey: the server's log has the details")
    )
