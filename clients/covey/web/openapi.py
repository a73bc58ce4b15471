"""The API's description. FastAPI knows the paths and parameters, and msgspec the bodies."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from starlette.responses import Response

from covey.web.access import is_api
from covey.web.replies import ErrorReply

JSON, EVENTS = "application/json", "text/event-stream"
# Where an operation keeps its types until the document is put together.
PARKED = "x-schemas"


def described(
    reply: Any, body: Any = None, status: int = 200, media_type: str = JSON
) -> dict[str, Any]:
    """A route's options. The `reply` of an event stream is the type of its events' data."""
    (error, returned, taken), schemas = msgspec.json.schema_components(
        (ErrorReply, reply, body), ref_template="#/components/schemas/{name}"
    )
    extra: dict[str, Any] = {PARKED: schemas}
    if body is not None:
        extra["requestBody"] = {"content": {JSON: {"schema": taken}}}
    return {
        "status_code": status,
        "response_class": Response,
        "openapi_extra": extra,
        "responses": {
            status: {"content": {media_type: {"schema": returned}}},
            "default": {"description": "An error", "content": {JSON: {"schema": error}}},
        },
    }


def document(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, routes=app.routes)
    schemas: dict[str, Any] = {}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            schemas |= operation.pop(PARKED)
            operation["security"] = [{"token": []}] if is_api(path) else []
    spec["components"] = {
        "schemas": dict(sorted(schemas.items())),
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return spec
