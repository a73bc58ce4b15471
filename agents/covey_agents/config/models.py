"""The `[model]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta

from covey_agents.config.providers import split_name
from covey_agents.config.section import Count, Section
from covey_protocol.budget import Amount

ToolMode = Literal["auto", "native", "json"]
Price = Annotated[float, Meta(ge=0)]


class ModelChoice(Section, frozen=True):
    name: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    api_key_env: str | None = None
    """The variable that holds the key, to keep it out of this file."""
    context_window: Annotated[int, Meta(ge=2048)] | None = None
    """In tokens. Unset, it is asked of the server or looked up."""
    max_output_tokens: Count | None = None
    tools: ToolMode = "auto"
    thinking: Literal["off", "minimal", "low", "medium", "high"] | None = None
    input_price: Price | None = None
    """Dollars for a million tokens. Unset, it is looked up."""
    output_price: Price | None = None
    timeout: Amount = 1800
    """Seconds that the server may stay silent."""


class ModelSettings(ModelChoice, frozen=True):
    """The main model, and those that stand in for it. Each is a name or a table of its own."""

    planner: str | ModelChoice | None = None
    summaries: str | ModelChoice | None = None
    cheap: str | ModelChoice | None = None
    """For questions and for steps that a plan marks as simple."""
    strong: str | ModelChoice | None = None
    """Takes over a step that fails or is unsure."""
    fallback: str | ModelChoice | None = None
    """Answers while another model's provider is down."""


def overridden(table: dict[str, Any], shell: Mapping[str, str]) -> dict[str, Any]:
    """A file's `[model]` table with the shell's `name`, `base_url` and `api_key` on top.

    What the file says of one server, its key above all, does not carry over to another.
    """
    stale: set[str] = set()
    name, url = table.get("name"), table.get("base_url")
    if name and shell.get("name", name) != name:
        stale |= set(ModelChoice.__struct_fields__) - {"base_url", "api_key", "api_key_env"}
        if split_name(shell["name"])[0] != split_name(name)[0]:
            stale |= {"base_url", "api_key", "api_key_env"}
    if (name or url) and "base_url" in shell and shell["base_url"].rstrip("/") != _bare(url):
        stale |= {"api_key", "api_key_env"}
    return {key: value for key, value in table.items() if key not in stale} | dict(shell)


def _bare(url: str | None) -> str:
    return (url or "").rstrip("/")
