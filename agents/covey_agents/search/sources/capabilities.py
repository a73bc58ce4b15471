"""The capabilities that reach outside. HTTP libraries load with the first call."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from covey_agents.config.sources import SourcesSettings
from covey_agents.search.sources.marking import Findings
from covey_bus.agent import Agent
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from covey_agents.search.sources.github import GitHub

MAX_QUERY_CHARACTERS = 2000
MOST_WEB_RESULTS = 50
MOST_GITHUB_RESULTS = 1000


def register(agent: Agent, settings: SourcesSettings) -> None:
    async def web_search(
        query: str, limit: Annotated[int, Field(ge=1, le=MOST_WEB_RESULTS)] = 5
    ) -> Findings:
        """Search the web."""
        from covey_agents.search.sources.web import search_web

        return await search_web(settings, _tidied(query), limit)

    @cache
    def github() -> "GitHub":
        from covey_agents.search.sources.github import GitHub

        assert settings.github
        return GitHub(settings.github)

    async def search_github_repo(
        repo: str, query: str, limit: Annotated[int, Field(ge=1, le=MOST_GITHUB_RESULTS)] = 10
    ) -> Findings:
        """Find words in the code of a GitHub owner/name."""
        return await github().search(repo, _tidied(query), limit)

    async def fetch_url(url: str) -> Any:
        """Read a web page."""
        from covey_agents.search.sources.fetch import fetch

        return await fetch(url, settings.fetch.private_hosts)

    offer = agent.capability(effect="network")
    if settings.searxng or settings.serpapi:
        offer(web_search)
    if settings.github:
        offer(search_github_repo)
    if settings.fetch.enabled:
        offer(fetch_url)


def _tidied(query: str) -> str:
    if not 0 < len(query := " ".join(query.split())) <= MAX_QUERY_CHARACTERS:
        raise CoveyError(
            Code.INVALID_ARGUMENTS, f"the query must have 1 to {MAX_QUERY_CHARACTERS} characters"
        )
    return query
