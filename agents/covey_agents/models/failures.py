"""Sorts a provider's errors by what can be done about them."""

import re
from enum import Enum, auto
from typing import Any

from covey_agents.models.profile import Endpoint
from covey_protocol.errors import Code, CoveyError


class Cause(Enum):
    PASSING = auto()
    """Worth another try: overload, a rate limit, a broken stream."""
    UNREACHABLE = auto()
    SILENT = auto()
    AUTH = auto()
    QUOTA = auto()
    OVERFLOW = auto()
    LIMIT_TOO_HIGH = auto()
    NO_TOOLS = auto()
    NO_SCHEMAS = auto()
    NOT_FOUND = auto()
    REJECTED = auto()


BROKE_OFF = "the reply broke off before its end"

_WORDING = {
    Cause.AUTH: r"api.key.(?:not valid|invalid|expired)",
    Cause.QUOTA: (
        r"insufficient_quota|credit.balance|spend_limit|billing_hard_limit|insufficient balance"
    ),
    Cause.OVERFLOW: (
        r"context.length.exceeded|exceed_context_size|maximum context length|prompt is too long"
        r"|exceeds? the (?:\w+ )?context|context (?:window|length|size)\b.{0,40}(?:exceed|of only)"
        r"|greater than the context length|input token count.{0,40}exceeds"
    ),
    Cause.NO_TOOLS: (
        r"(?:not|n't) support (?:tool|function)|enable-auto-tool-choice|--jinja|support tool use"
        r"|(?:tools?|tool.use|(?:tool|function).calling)\W{1,3}(?:is |are )?(?:not |un)supported"
        r"|(?:unsupported|unknown|unrecognized)[\w ]{0,30}\W{1,4}(?:tools|tool_choice)\b(?!\[|\.)"
    ),
    Cause.NO_SCHEMAS: r"response_format|json_schema|text\.format|grammar|structured.output",
}
_LIMIT_TOO_HIGH = re.compile(
    r"max.{0,12}tokens\b.{0,80}(?:too large|(?:valid|supported) range|less than or|maximum allowed)"
)
_STATED_WINDOW = re.compile(
    r"(?:n_ctx\W+|maximum context length is |tokens > |context length of only |allowed \()(\d+)"
)
_CODES = {Cause.AUTH: Code.PROVIDER_AUTH, Cause.QUOTA: Code.PROVIDER_QUOTA}
_ADVICE = {
    Cause.UNREACHABLE: "cannot be reached",
    Cause.SILENT: "stayed silent for longer than its `timeout`",
    Cause.AUTH: "refused the key",
    Cause.QUOTA: "has no quota or credit left",
    Cause.NOT_FOUND: "was not found; check its name and base URL",
    Cause.PASSING: "keeps failing",
}


class ProviderFailure(Exception):
    def __init__(self, cause: Cause, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.cause, self.detail, self.retry_after = cause, detail, retry_after
        self.window: int | None = None
        """The context window, if an overflow stated it."""

    def error(self, endpoint: Endpoint) -> CoveyError:
        """For the user. Servers echo keys in their errors, so those are taken out."""
        place = re.sub(r"//[^/]*@", "//", endpoint.url).partition("?")[0]
        detail = self.detail.replace(endpoint.key, "[key]") if endpoint.key else self.detail
        detail = " ".join(detail.split())[:300]
        advice = _ADVICE.get(self.cause, "refused the request")
        code = _CODES.get(self.cause, Code.PROVIDER_ERROR)
        return CoveyError(code, f"{endpoint!r} at {place} {advice}: {detail}")


def classify(error: Exception) -> ProviderFailure:
    """`error` is pydantic-ai's, which misses what llama.cpp and other servers say their own way."""
    status, body = getattr(error, "status_code", None), getattr(error, "body", None)
    said = f"{error} {body}".lower()
    detail = (f"HTTP {status}, " if status else "") + (_message(body) or str(error))
    failure = ProviderFailure(_cause(error, status, said), detail, _retry_after(error))
    if stated := _STATED_WINDOW.search(said):
        failure.window = int(stated[1])
    return failure


def _cause(error: Exception, status: int | None, said: str) -> Cause:
    from pydantic_ai import exceptions as known

    if isinstance(error, known.ModelConnectionError):
        if error.phase == "connect":
            return Cause.UNREACHABLE
        return Cause.SILENT if isinstance(error, known.ModelTimeoutError) else Cause.PASSING
    if status in (400, 422) and _LIMIT_TOO_HIGH.search(said):  # it may speak of the context too
        return Cause.LIMIT_TOO_HIGH
    for kind, cause in (
        (known.ModelQuotaExceededError, Cause.QUOTA),
        (known.ModelContextWindowExceededError, Cause.OVERFLOW),
        (known.ModelAuthenticationError, Cause.AUTH),
    ):
        if isinstance(error, kind):
            return cause
    for cause, wording in _WORDING.items():
        if re.search(wording, said):
            return cause
    if status in (404, 405, 501):
        return Cause.NOT_FOUND
    if status == 413:
        return Cause.OVERFLOW
    if status is not None:
        return Cause.PASSING if status in (408, 409, 425, 429) or status >= 500 else Cause.REJECTED
    refused = isinstance(error, known.UserError | known.ModelRequestRejectedError)
    return Cause.REJECTED if refused else Cause.PASSING


def _retry_after(error: Exception) -> float | None:
    seconds: float | None = getattr(error, "retry_after", None)
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(header) if seconds is None and re.fullmatch(r"\d+\.\d+", header) else seconds


def _message(body: Any) -> str:
    if isinstance(body, dict):
        return _message(body.get("message") or body.get("error") or body.get("detail"))
    return str(body or "")
