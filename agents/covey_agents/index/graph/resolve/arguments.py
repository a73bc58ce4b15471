"""What a parameter with no declared type holds, judged by every call of its function."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts
from covey_agents.index.graph.parse.signatures import arguments_of, parameter_index
from covey_agents.index.graph.resolve.sources import occurrences
from covey_agents.index.graph.resolve.values import (
    UNKNOWN,
    Instance,
    Other,
    Symbol,
    Values,
    distinct,
)
from covey_agents.index.paths import Role, role_of
from covey_agents.index.syntax import text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

# A function that is named in more source than this has too many callers to ask.
MAX_BYTES = 250_000
MAX_DEPTH = 2

# An expression that is passed, with its file. None stands for one that cannot be seen.
Given = tuple[Facts, Node | None]


class Arguments:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._depth = 0
        self.max_depth = MAX_DEPTH

    def passed(self, parameter: Binding) -> Values:
        if self._depth >= self.max_depth:
            return UNKNOWN
        found: Values = ()
        self._depth += 1
        try:
            for file, node in self.given(parameter):
                found += self._graph.inference.evaluate(file, node)
                if Other.UNKNOWN in found:
                    return UNKNOWN
        finally:
            self._depth -= 1
        in_test = role_of(parameter.scope.file.path) is Role.TEST
        if not in_test and any(map(_is_test_double, found)):
            return UNKNOWN
        return distinct(found) or UNKNOWN

    def given(self, parameter: Binding) -> Iterable[Given]:
        function = parameter.scope.definition
        if not function or not parameter.scope.file.language.rules.dynamic:
            return ()
        if (fixture := self.fixture(parameter)) and fixture.body:
            results = fixture.body.results
            given = (nodes.child(each, 0) if each.type == "yield" else each for each in results)
            return [(fixture.scope.file, node) for node in given]
        return self._from_calls(parameter, function)

    def fixture(self, parameter: Binding) -> Binding | None:
        """pytest passes a test the result of the nearest fixture of the parameter's name."""
        function, file = parameter.scope.definition, parameter.scope.file
        if not function or not (function.name.startswith("test") or "fixture" in function.flags):
            return None
        folders = file.path.split("/")[:-1]
        above = (posixpath.join(*folders[:n], "conftest.py") for n in range(len(folders), -1, -1))
        files = self._graph.sources.parsed([file.path, *above])
        named = (each for file in files for each in file.by_name.get(parameter.name, ()))
        return next((b for b in named if "fixture" in b.flags and b is not function), None)

    def _from_calls(self, parameter: Binding, function: Binding) -> Iterator[Given]:
        graph, language = self._graph, parameter.scope.file.language
        callee, owner = Symbol.of(function), graph.classes.owner(function)
        if owner and function.name == language.rules.initializer:
            callee = owner
        elif owner and len(graph.classes.lineage(owner)) > 1:
            return  # it may be called as its base's method
        index = parameter_index(parameter)
        paths = graph.sources.mentioning(callee.name, language.family)
        if index is None or sum(len(graph.sources.text(path)) for path in paths) > MAX_BYTES:
            return
        for file in graph.sources.parsed(paths):
            for call in self._calls(file, callee):
                yield _argument(file, call, index, parameter) if call else (file, None)

    def _calls(self, file: Facts, callee: Symbol) -> Iterator[Node | None]:
        """Its calls in a file, and None for any use through which it might be called unseen."""
        grammar, rules = file.language.expressions, file.language.rules
        for at in occurrences(file.source, callee.name):
            token = file.root.descendant_for_byte_range(at, at + len(callee.name.encode()))
            if not token or token.type not in grammar.names:
                continue
            if binding := file.imported.get(at) or file.bindings.get(at):
                yield from [None] * (binding.name != callee.name)
                continue
            named = self._graph.names.resolve(file, token)
            if callee not in named and Other.UNKNOWN not in named:
                continue
            call = nodes.call_of(grammar, token)
            if rules.allocator and token.parent and token.parent.type in grammar.calls:
                call = token.parent
            if call or callee.kind != "class" or file.base_edge(at):
                yield call if named == (callee,) else None


def _argument(file: Facts, call: Node, index: int, parameter: Binding) -> Given:
    if (given := arguments_of(call)) is None:
        return file, None
    keywords = [each for each in given if each.type == "keyword_argument"]
    for keyword in keywords:
        if text_of(keyword.named_children[0]) == parameter.name:
            return file, nodes.child(keyword, "value")
    if index < len(given) - len(keywords):
        return file, given[index]
    holder = parameter.token.parent
    default = holder and (nodes.child(holder, "value") or nodes.child(holder, "right"))
    return parameter.scope.file, default


def _is_test_double(value: object) -> bool:
    """A class from the tests says nothing about what real callers pass."""
    symbol = value.of if isinstance(value, Instance) else value
    return isinstance(symbol, Symbol) and role_of(symbol.file.path) is Role.TEST
