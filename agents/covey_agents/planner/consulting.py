"""One turn of the planner's model, for those parts of planning that can do without it."""

from typing import Any

from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Result


async def consult(ctx: Context, system: str, prompt: str, schema: dict[str, Any]) -> Result:
    """A failure is returned, for the caller to fall back on a heuristic."""
    args = {"prompt": prompt, "system": system, "role": "planner", "schema": schema}
    result = await ctx.invoke("complete", args)
    if result.error and result.error.code == Code.CANCELLED:
        raise CoveyError.of(result.error)
    return result


def clipped(text: str, limit: int) -> str:
    """Its start and its end, where commands put their conclusions."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[... {len(text) - limit} characters cut ...]\n{text[head - limit :]}"


def sections(titled: dict[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text}" for title, text in titled.items() if text)


def object_schema(required: dict[str, Any], optional: dict[str, Any] | None = None) -> Any:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}
