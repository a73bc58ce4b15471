"""Web search, through SearXNG or SerpApi."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from msgspec import Struct, field

from covey_agents.config.sources import SearxngSettings, SerpApiSettings, SourcesSettings
from covey_agents.search.sources.marking import Findings, Link, findings, quoted
from covey_agents.search.sources.service import Service, complaint_in
from covey_protocol.errors import Code, CoveyError

MOST_PAGES = 5
SERPAPI_PAGE = 10
MAX_SNIPPET_CHARACTERS = 600


class Page(NamedTuple):
    links: list[Link]
    has_more: bool
    notes: list[str]


Engine = Callable[[str, int], Awaitable[Page]]
"""From a query and a page's number, counted from 0."""


async def search_web(settings: SourcesSettings, query: str, limit: int) -> Findings:
    """With both configured, SerpApi, which charges, is asked only if SearXNG fails."""
    notes = []
    if settings.searxng:
        try:
            return await _collect(partial(_searxng, settings.searxng), query, limit, [])
        except CoveyError as error:
            if not settings.serpapi:
                raise
            notes.append(error.message)
    assert settings.serpapi
    return await _collect(partial(_serpapi, settings.serpapi), query, limit, notes)


async def _collect(engine: Engine, query: str, limit: int, notes: list[str]) -> Findings:
    links: dict[str, Link] = {}
    for number in range(MOST_PAGES):
        try:
            page = await engine(query, number)
        except CoveyError as error:
            if not links:
                raise
            notes.append(f"The list is cut short: {error}")
            break
        fresh = {link.url: link for link in page.links if link.url and link.url not in links}
        links |= fresh
        notes += page.notes
        if len(links) >= limit or not (fresh and page.has_more):
            break
    return findings(list(links.values())[:limit], list(dict.fromkeys(notes)))


def _link(title: str | None, url: str | None, snippet: str | None) -> Link:
    return Link(title or "", url or "", (snippet or "")[:MAX_SNIPPET_CHARACTERS])


class _SearxngResult(Struct):
    title: str | None = None
    url: str | None = None
    content: str | None = None


class _SearxngReply(Struct):
    results: list[_SearxngResult]
    unresponsive_engines: list[list[str]] = []


async def _searxng(settings: SearxngSettings, query: str, number: int) -> Page:
    service = Service("SearXNG", settings.url)
    params = {"q": query, "format": "json", "pageno": number + 1}
    reply = await service.send("GET", f"{service.url}/search", params=params)
    if reply.status == 403:
        raise service.failure("refuses JSON: add `json` to search.formats in its settings.yml")
    if reply.status == 429:
        advice = "is limiting API requests: add this machine to its limiter's pass_ip"
        raise service.failure(advice, code=Code.PROVIDER_QUOTA)
    found = service.decoded(reply, _SearxngReply)
    silent = ", ".join(": ".join(engine) for engine in found.unresponsive_engines)
    if silent and not found.results:
        raise service.failure("found nothing, but some of its engines did not answer", silent)
    notes = [f"Some engines did not answer: {quoted(silent)}"] if silent else []
    return Page([_link(r.title, r.url, r.content) for r in found.results], True, notes)


class _SerpApiResult(Struct):
    title: str | None = None
    link: str | None = None
    snippet: str | None = None


class _SerpApiMetadata(Struct):
    status: str = ""


class _SerpApiPagination(Struct):
    next: str | None = None


class _SerpApiReply(Struct):
    search_metadata: _SerpApiMetadata = field(default_factory=_SerpApiMetadata)
    serpapi_pagination: _SerpApiPagination = field(default_factory=_SerpApiPagination)
    organic_results: list[_SerpApiResult] = []
    error: str = ""


async def _serpapi(settings: SerpApiSettings, query: str, number: int) -> Page:
    service = Service("SerpApi", settings.url, settings.key)
    params = {"engine": "google", "q": query, "start": number * SERPAPI_PAGE}
    reply = await service.send(
        "GET", f"{service.url}/search.json", params=params | {"api_key": settings.key}
    )
    if reply.status == 429:
        what = "is throttled or out of searches"
        raise service.failure(what, complaint_in(reply), Code.PROVIDER_QUOTA)
    found = service.decoded(reply, _SerpApiReply)
    # A search that found nothing has an `error` too, with the status of a success.
    if found.search_metadata.status != "Success" and not found.organic_results:
        raise service.failure("could not search", found.error)
    links = [_link(r.title, r.link, r.snippet) for r in found.organic_results]
    return Page(links, bool(found.serpapi_pagination.next), [])
