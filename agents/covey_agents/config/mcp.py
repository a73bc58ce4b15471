"""The `[mcp.NAME]` tables: MCP servers that join the bus as agents."""

from typing import Annotated

from msgspec import Meta

from covey_agents.config.section import Section, Url
from covey_protocol.budget import Amount

# No underscore, so that `NAME__tool` can belong to only one server.
ServerName = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,23}\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"^[!-~]([ -~]*[!-~])?\Z")]

ROLE_PREFIX = "mcp-"


class McpServerSettings(Section, frozen=True):
    command: str | None = None
    """A program that speaks MCP on stdio. It runs outside the sandbox."""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "~"
    url: Url | None = None
    """A Streamable HTTP endpoint, in place of `command`."""
    headers: dict[str, HeaderValue] = {}
    tools: list[str] = []
    """Wildcards for the tools to offer. Empty for all."""
    read_only: list[str] = []
    """Wildcards for the tools that the user knows to change nothing."""
    trust_hints: bool = False
    """Believe the server when it says that a tool changes nothing."""
    timeout: Amount = 120

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either 'command' or 'url'")
