"""The `[sources]` table: services outside the repository. Each is off until its table is there."""

from typing import Annotated

from msgspec import Meta, field

from covey_agents.config.section import Section, Url
from covey_protocol.budget import Amount

# Safe in a header. An HTTP library would refuse anything else by quoting it.
Key = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]


class SerpApiSettings(Section, frozen=True):
    key: Key
    url: Url = "https://serpapi.com"


class SearxngSettings(Section, frozen=True):
    url: Url


class GitHubSettings(Section, frozen=True):
    key: Key
    url: Url = "https://api.github.com"


class RagflowSettings(Section, frozen=True):
    url: Url
    key: Key
    datasets: Annotated[list[str], Meta(min_length=1)]
    """Their ids."""
    wait_seconds: Amount = 3
    """How long a search of every source waits for this one."""


class FetchSettings(Section, frozen=True):
    enabled: bool = True
    private_hosts: list[str] = []
    """Each `host` or `host:port` that may be fetched although its address is not public."""


class SourcesSettings(Section, frozen=True):
    serpapi: SerpApiSettings | None = None
    searxng: SearxngSettings | None = None
    github: GitHubSettings | None = None
    ragflow: RagflowSettings | None = None
    fetch: FetchSettings = field(default_factory=FetchSettings)
