"""A small MCP server on the SDK. With a file's name as its argument, it serves HTTP instead."""

import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("notes", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
def look(ctx: str) -> str:
    """Says it back."""
    return f"saw {ctx}"


@server.tool()
def search(query: str) -> int:
    """Has a built-in's name, and gives this process's id."""
    return os.getpid()


@server.tool(name="odd.name")
def fail() -> str:
    raise ToolError(f"the key {os.environ.get('NOTES_KEY')} is wrong")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    return "done"


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer hunter2-x") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        await send({"type": "http.response.body"})

    return guard


if sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", 0))
    Path(sys.argv[1]).write_text(str(listener.getsockname()[1]))
    config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="critical")
    uvicorn.Server(config).run([listener])
else:
    server.run()
