"""A recipe file, as people write it."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field, structs

from covey_agents.planner.recipes.phrases import Phrase
from covey_protocol.documents import fields_of, read_document, settle
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean, typed

VERSION = 1
LISTS = frozenset(
    {"goals", "notes", "needs", "achieve", "exists", "symbol", "identifier", "capability"}
)


class _Strict(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Conditions(_Strict, frozen=True):
    exists: list[str] = []
    """Paths or patterns, each of which names something in the snapshot."""
    only: str | None = None
    """A pattern that exactly one file matches. That file becomes `${file}`."""
    symbol: list[str] = []
    identifier: list[str] = []
    like: dict[str, str] = {}
    """Shell wildcards, by the variable that must match each."""
    capability: list[str] = []
    model: bool | None = None


class Subtask(_Strict, frozen=True):
    """A call of a capability, another recipe, or conditions to bring about."""

    id: str = ""
    capability: str | None = None
    recipe: str | None = None
    achieve: list[str] = []
    args: dict[str, Any] = {}
    needs: list[str] = []
    title: str = ""
    for_each: str | None = None
    containing: str | None = None
    timeout: Annotated[float, Meta(gt=0)] | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] | None = None
    labels: dict[str, str] = {}


class Method(_Strict, frozen=True):
    when: Conditions = field(default_factory=Conditions)
    unless: Conditions | None = None
    steps: list[Subtask] = []
    notes: list[str] = []
    error: str | None = None
    """Ends the goal with this message, in place of steps."""


class Recipe(Method, frozen=True):
    """Its own conditions and notes apply to every method. With `steps`, it is its only method."""

    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    description: str = ""
    goals: list[str] = []
    methods: list[Method] = []
    check: str | None = None


def phrases_in(text: str, source: str) -> list[Phrase]:
    """Read apart from the rest, to tell which goals a faulty recipe was meant for."""
    goals = _document(text, source).get("goals", [])
    try:
        return [Phrase(goal) for goal in typed(goals, list[str], Code.INVALID_CONFIG, source)]
    except ValueError as error:
        raise _invalid(source, str(error)) from None


def read_recipe(text: str, source: str) -> Recipe:
    recipe = typed(_document(text, source), Recipe, Code.INVALID_CONFIG, source)
    if bool(recipe.methods) == bool(recipe.steps or recipe.error):
        raise _invalid(source, "a recipe has either 'steps' or 'methods'")
    methods = recipe.methods or [Method(steps=recipe.steps, error=recipe.error)]
    for method in methods:
        _check(method, source)
    return structs.replace(recipe, methods=methods)


def _check(method: Method, source: str) -> None:
    if bool(method.steps) == bool(method.error):
        raise _invalid(source, "a method has either 'steps' or an 'error'")
    earlier: set[str] = set()
    for number, step in enumerate(method.steps, 1):
        name = f"step '{step.id}'" if step.id else f"step {number}"
        if [bool(step.capability), bool(step.recipe), bool(step.achieve)].count(True) != 1:
            raise _invalid(source, f"{name} needs one of 'capability', 'recipe' and 'achieve'")
        if step.containing is not None and step.for_each is None:
            raise _invalid(source, f"{name} has 'containing' without 'for_each'")
        if step.id and step.id in earlier:
            raise _invalid(source, f"two steps have the id '{step.id}'")
        for need in step.needs:
            if need not in earlier:
                hint = did_you_mean(need, earlier)
                raise _invalid(source, f"{name} needs '{need}', which is not a step above it{hint}")
        earlier.add(step.id)


def _document(text: str, source: str) -> dict[str, Any]:
    try:
        document = read_document(text, source)
    except CoveyError as error:
        raise CoveyError(Code.INVALID_CONFIG, error.message) from None
    if not isinstance(document, dict):
        raise _invalid(source, "expected a mapping with 'goals' and 'steps'")
    return _tidy(document)


def _tidy(mapping: dict[str, Any], is_step: bool = False) -> dict[str, Any]:
    """Keys in lower case, and one value where a list goes. Arguments keep their open types."""
    fields = fields_of(mapping)
    for key, value in fields.items():
        if key in ("when", "unless") and isinstance(value, dict):
            fields[key] = _tidy(value)
        elif key in ("steps", "methods") and isinstance(value, list):
            fields[key] = [_tidy(v, key == "steps") if isinstance(v, dict) else v for v in value]
        elif key == "model":
            fields[key] = settle(value, {"type": "boolean"})
        elif key != "args":
            listed = (
                key in LISTS and isinstance(value, str) and not (is_step and key == "capability")
            )
            fields[key] = settle([value] if listed else value)
    return fields


def _invalid(source: str, problem: str) -> CoveyError:
    return CoveyError(Code.INVALID_CONFIG, f"{source}: {problem}")
