"""What tokens cost: as configured, or else by the public price list."""

from contextlib import suppress

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from covey_agents.models.profile import Endpoint

QUOTED_TOKENS = 10_000
LISTED_AS = {"openai-chat": "openai", "gemini": "google"}


def cost(endpoint: Endpoint, usage: RequestUsage) -> float:
    options = endpoint.options
    if options.input_price is not None or options.output_price is not None:
        sent, made = options.input_price or 0, options.output_price or 0
        return (usage.input_tokens * sent + usage.output_tokens * made) / 1e6
    priced = ModelResponse(
        [],
        usage=usage,
        model_name=endpoint.model,
        provider_name=LISTED_AS.get(endpoint.provider, endpoint.provider),
        provider_url=endpoint.url,
    )
    with suppress(LookupError, ValueError):  # a model with no public price
        return float(priced.cost().total_price)
    return 0.0


def dearest(*endpoints: Endpoint) -> tuple[float, float]:
    """The most that a token costs at any of these, sent and made."""

    def price(usage: RequestUsage) -> float:
        return max(cost(endpoint, usage) for endpoint in endpoints) / QUOTED_TOKENS

    sent = price(RequestUsage(input_tokens=QUOTED_TOKENS))
    cached = price(RequestUsage(input_tokens=QUOTED_TOKENS, cache_write_tokens=QUOTED_TOKENS))
    return max(sent, cached), price(RequestUsage(output_tokens=QUOTED_TOKENS))
