"""Breaks a recipe down into steps: the first method whose preconditions hold, task by task."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from msgspec import structs

from covey_agents.planner.conditions import route_to, steps_for
from covey_agents.planner.intent import StepIds
from covey_agents.planner.project import Project
from covey_agents.planner.recipes.format import Conditions, Method, Subtask
from covey_agents.planner.recipes.library import Entry, Library
from covey_agents.workspace import text as file_text
from covey_agents.workspace.wording import some
from covey_protocol.capability import Capability, Route
from covey_protocol.documents import Word, settle
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import MAX_STEPS, Step
from covey_protocol.references import REFERENCE, as_text, fill, referenced
from covey_protocol.typed import did_you_mean
from covey_protocol.validation import check_names

MAX_DEPTH = 12
MAX_TASKS = 10 * MAX_STEPS
MAX_VALUE_CHARACTERS = 100_000
MAX_PLAN_CHARACTERS = 32 << 20
_NAME = r"(?:[^\W\d]|\$)[\w$]*"
# `name`, `Class.method()`, `module::name`, `path/file.py:name` or `path/file.py:12:name`.
IDENTIFIER = re.compile(rf"(?:[^\s:]+:(?:\d+:)?)?(?:{_NAME}(?:\.|::|#))*{_NAME}[?!]?(?:\(\))?")
_ASCII = re.compile(r"[\x00-\x7f]+")
# For filling in what is not a command, and so needs no quoting.
_TEXT = Route(role="planner", lane="control", effect="read")

Variables = dict[str, str]


@dataclass(frozen=True)
class World:
    """What preconditions are tested against."""

    project: Project
    capabilities: Mapping[str, Capability]
    has_model: bool
    defines: Callable[[str], bool]


class Inapplicable(Exception):
    """A precondition does not hold. The message says which."""


@dataclass
class Expanded:
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Expander:
    def __init__(self, library: Library, world: World, ids: StepIds) -> None:
        self._library, self._world, self._ids = library, world, ids
        self._tasks = self._characters = 0

    def expand(self, entry: Entry, variables: Variables, depth: int = 0) -> Expanded:
        if depth > MAX_DEPTH:
            raise CoveyError(
                Code.INVALID_CONFIG, f"{entry.source}: recipes call each other endlessly"
            )
        recipe = entry.recipe
        variables = self._admit(recipe, variables)
        reason = Inapplicable()
        for method in recipe.methods:
            try:
                bound = self._admit(method, variables)
                if method.error:
                    raise CoveyError(Code.NOT_FOUND, _filled(method.error, bound))
                expanded = self._method(method, bound, depth)
            except Inapplicable as error:
                reason = error
            else:
                expanded.notes += [_filled(note, bound) for note in (*recipe.notes, *method.notes)]
                return expanded
        raise reason

    def _method(self, method: Method, variables: Variables, depth: int) -> Expanded:
        whole, made = Expanded(), dict[str, list[str]]()
        self._ids.reserve(*variables, *_file_variables(""))
        for task in method.steps:
            named = [*task.needs, *referenced(task.args, made.keys() - variables.keys())]
            needs = list(dict.fromkeys(name for need in named for name in made[need]))
            outputs = {n: _Outputs(" ".join(f"${{{s}}}" for s in made[n])) for n in named}
            before = len(whole.steps)
            for bound in self._repeats(task, {**outputs, **variables}):
                part = self._subtask(task, bound, depth)
                self._count(sum(map(len, needs)) * len(part.steps))
                whole.steps += [structs.replace(s, needs=s.needs or needs) for s in part.steps]
                whole.notes += part.notes
            whole.notes += self._left_out(task, variables)
            made[task.id] = _last(whole.steps[before:]) or needs
        return whole

    def _repeats(self, task: Subtask, variables: Variables) -> Iterator[Variables]:
        if task.for_each is None:
            yield variables
            return
        project = self._world.project
        wanted = _filled(task.containing or "", variables)
        for path in project.matching(_filled(task.for_each, variables)):
            self._count()
            if _may_hold(project.store.read(project.tree, path), wanted):
                yield variables | _file_variables(path)

    def _left_out(self, task: Subtask, variables: Variables) -> list[str]:
        odd = task.for_each and self._world.project.unnameable(_filled(task.for_each, variables))
        return [f"Left out, since a plan cannot hold their names: {some(odd)}."] if odd else []

    def _subtask(self, task: Subtask, variables: Variables, depth: int) -> Expanded:
        if task.recipe:
            given = {name: _passed(as_text(settle(v)), variables) for name, v in task.args.items()}
            return self.expand(self._library.named(task.recipe), given, depth + 1)
        capabilities = self._world.capabilities
        if task.achieve:
            wanted = [_filled(condition, variables) for condition in task.achieve]
            steps = steps_for(route_to(wanted, capabilities, task.args), task.args, self._ids)
        else:
            name = task.id or str(task.capability)
            name += f"-{variables['file']}" if task.for_each else ""
            steps = [Step(self._ids.new(name), str(task.capability), task.args)]
        return Expanded([self._call(step, task, variables) for step in steps])

    def _call(self, step: Step, task: Subtask, variables: Variables) -> Step:
        capabilities = self._world.capabilities
        if (capability := capabilities.get(step.capability)) is None:
            hint = did_you_mean(step.capability, capabilities)
            raise CoveyError(
                Code.UNKNOWN_CAPABILITY, f"unknown capability '{step.capability}'{hint}"
            )
        check_names(capability, step.args)
        self._count(len(as_text(settle(step.args))) + _growth(step.args, variables))
        # A step's output is quoted by the coordinator, once it is known.
        outputs = {n: v for n, v in variables.items() if isinstance(v, _Outputs)}
        words = {n: Word(v) for n, v in variables.items() if n not in outputs}
        args = fill(fill(step.args, outputs, _TEXT), words, capability.route)
        return structs.replace(
            step,
            args=settle(args, capability.parameters),
            title=_filled(task.title, variables),
            timeout=task.timeout,
            retries=task.retries,
            labels=task.labels,
        )

    def _admit(self, method: Method, variables: Variables) -> Variables:
        """The variables, with those that the preconditions bind."""
        self._count()
        bound = self._bind(method.when, variables)
        if method.unless is None:
            return bound
        try:
            self._bind(method.unless, bound)
        except Inapplicable:
            return bound
        raise Inapplicable("its 'unless' holds")

    def _bind(self, conditions: Conditions, variables: Variables) -> Variables:
        world = self._world
        if conditions.model not in (None, world.has_model):
            raise Inapplicable("it needs a model" if conditions.model else "a model is configured")
        for name, pattern in conditions.like.items():
            if not fnmatchcase(variables.get(name, ""), pattern):
                raise Inapplicable(f"its {name} is not like {pattern}")
        tests: list[tuple[list[str], Callable[[str], Any], str]] = [
            (conditions.capability, world.capabilities.__contains__, "no agent offers {}"),
            (conditions.identifier, IDENTIFIER.fullmatch, "{} is not an identifier"),
            (conditions.exists, self._exists, "no file matches {}"),
            (conditions.symbol, world.defines, "nothing defines {}"),
        ]
        for templates, holds, problem in tests:
            for value in (_filled(template, variables) for template in templates):
                if not holds(value):
                    raise Inapplicable(problem.format(repr(value)))
        if conditions.only is None:
            return variables
        paths = world.project.matching(pattern := _filled(conditions.only, variables))
        if len(paths) != 1:
            raise Inapplicable(f"{len(paths)} files match {pattern!r}")
        return variables | _file_variables(paths[0])

    def _exists(self, name: str) -> bool:
        project = self._world.project
        if project.has(posixpath.normpath(name)):
            return True
        return any(mark in name for mark in "*?[") and bool(project.matching(name))

    def _count(self, characters: int = 0) -> None:
        self._tasks, self._characters = self._tasks + 1, self._characters + characters
        if self._tasks > MAX_TASKS or self._characters > MAX_PLAN_CHARACTERS:
            raise CoveyError(Code.TOO_LARGE, "the recipe expands into too large a plan")


class _Outputs(str):
    """References to the steps that one of the recipe's own steps became."""


def _may_hold(data: bytes, wanted: str) -> bool:
    """In an unknown encoding only ASCII can be compared. A file that this does not rule out gets
    its step, which then does the work or fails, instead of being passed over in silence."""
    if file_text.is_binary(data):
        return False
    text = file_text.as_text(data)
    if wanted in text:
        return True
    return all(part in text for part in _ASCII.findall(wanted)) and file_text.is_legacy(data)


def _last(steps: list[Step]) -> list[str]:
    needed = {need for step in steps for need in step.needs}
    return [step.id for step in steps if step.id not in needed]


def _file_variables(path: str) -> Variables:
    name = posixpath.basename(path)
    return {"file": path, "folder": path.removesuffix(name), "stem": posixpath.splitext(name)[0]}


def _passed(template: str, variables: Variables) -> str:
    """An argument for another recipe, which stays a reference if it was one."""
    whole = REFERENCE.fullmatch(template)
    return variables.get(whole[1], template) if whole else _filled(template, variables)


def _filled(template: str, variables: Variables) -> str:
    _growth(template, variables)
    return str(fill({"text": template}, variables, _TEXT)["text"])


def _growth(template: Any, variables: Variables) -> int:
    """Measured before filling in, since each recipe that calls another can multiply it."""
    size = sum(len(variables[name]) for name in referenced(template, variables))
    if size > MAX_VALUE_CHARACTERS:
        raise CoveyError(Code.TOO_LARGE, "a value in the recipe grows too long")
    return size
