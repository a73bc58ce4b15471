"""GitHub's code search, within its limits."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Mapping
from urllib.parse import urlencode

from msgspec import Struct

from covey_agents.config.sources import GitHubSettings
from covey_agents.search.sources.marking import Findings, Link, findings
from covey_agents.search.sources.service import Reply, Service, complaint_in
from covey_protocol.errors import Code, CoveyError

MAX_QUERY_CHARACTERS = 256
PAGE_SIZE = 100
REQUESTS_A_MINUTE = 10
MINUTE = 60.0
LONGEST_WAIT_SECONDS = 10

REPOSITORY = re.compile(r"(?:https://[^/]+/)?([\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)
WHY_EMPTY = (
    "GitHub ignores punctuation, searches only the default branch and files under 384 KB, "
    "and leaves out a repository that the key cannot read."
)


class _Match(Struct):
    fragment: str = ""


class _Item(Struct):
    path: str
    html_url: str
    text_matches: list[_Match] = []


class _Page(Struct):
    items: list[_Item]
    incomplete_results: bool = False


class GitHub:
    def __init__(self, settings: GitHubSettings) -> None:
        headers = {
            "Authorization": f"Bearer {settings.key}",
            "Accept": "application/vnd.github.text-match+json",
        }
        self._service = Service("GitHub", settings.url, settings.key, headers)
        self._sent: deque[float] = deque(maxlen=REQUESTS_A_MINUTE)
        self._barred_until = 0.0

    async def search(self, repo: str, query: str, limit: int) -> Findings:
        """A hit has no line numbers: GitHub's offsets count from the start of a fragment."""
        url: str | None = self._first_page(repo, query, limit)
        links: list[Link] = []
        notes: list[str] = []
        while url and len(links) < limit:
            try:
                page, url = await self._page(url)
            except CoveyError as error:
                if not links:
                    raise
                notes.append(f"The list is cut short: {error}")
                break
            links += map(_link, page.items)
            if page.incomplete_results:
                notes = ["GitHub's search timed out, so there may be more."]
            if not page.items:
                break
        return findings(links[:limit], notes if links or notes else [WHY_EMPTY])

    def _first_page(self, repo: str, query: str, limit: int) -> str:
        if not (named := REPOSITORY.fullmatch(repo.strip())):
            raise CoveyError(Code.INVALID_ARGUMENTS, "name the repository as owner/name")
        if len(query) > MAX_QUERY_CHARACTERS:
            raise CoveyError(
                Code.INVALID_ARGUMENTS, f"GitHub takes queries of {MAX_QUERY_CHARACTERS} characters"
            )
        params = {"q": f"{query} repo:{named[1]}", "per_page": min(limit, PAGE_SIZE)}
        return f"{self._service.url}/search/code?{urlencode(params)}"

    async def _page(self, url: str) -> tuple[_Page, str | None]:
        service = self._service
        for _ in range(2):
            await self._take_turn()
            reply = await service.send("GET", url)
            if not _is_throttled(reply):
                break
            self._barred_until = time.monotonic() + _pause_in(reply.headers)
        else:
            raise self._throttled()
        if reply.status == 422:
            what = "cannot run this query, or the repository is missing or closed to the key"
            raise service.failure(what, complaint_in(reply), Code.NOT_FOUND)
        # The key goes with each request, so a link to anywhere else is not followed.
        at_home = (reply.next_page or "").startswith(f"{service.url}/")
        return service.decoded(reply, _Page), reply.next_page if at_home else None

    async def _take_turn(self) -> None:
        while (wait := self._wait()) > 0:
            if wait > LONGEST_WAIT_SECONDS:
                raise self._throttled()
            await asyncio.sleep(wait)
        self._sent.append(time.monotonic())

    def _wait(self) -> float:
        room_at = self._sent[0] + MINUTE if len(self._sent) == REQUESTS_A_MINUTE else 0
        return max(self._barred_until, room_at) - time.monotonic()

    def _throttled(self) -> CoveyError:
        what = f"is limiting searches: try again in {max(1, math.ceil(self._wait()))} s"
        return self._service.failure(what, code=Code.PROVIDER_QUOTA)


def _link(item: _Item) -> Link:
    return Link(item.path, item.html_url, "\n...\n".join(m.fragment for m in item.text_matches))


def _is_throttled(reply: Reply) -> bool:
    """A 403 is either that, or a key that lacks a permission."""
    return reply.status == 429 or (
        reply.status == 403
        and (
            "retry-after" in reply.headers
            or reply.headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in complaint_in(reply).lower()
        )
    )


def _pause_in(headers: Mapping[str, str]) -> float:
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time()
    return MINUTE
