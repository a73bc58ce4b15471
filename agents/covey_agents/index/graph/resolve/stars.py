"""Names that arrive unnamed: through `import *`, `using namespace` and their like."""

from typing import TYPE_CHECKING

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts, Scope, Star
from covey_agents.index.graph.resolve.values import (
    UNKNOWN,
    Memo,
    Module,
    Namespace,
    Other,
    Value,
    Values,
    merged,
)

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver


class Stars:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._memo: Memo[Value] = Memo()
        self._searching: set[tuple[Scope, str]] = set()  # modules may import one another

    def find(self, scope: Scope, name: str, position: int = -1) -> Values:
        """What the scope's stars make of the name, for code at a position or in another file."""
        if (scope, name) in self._searching:
            return ()
        holders = self.holders(scope, position)
        self._searching.add((scope, name))
        try:
            return self.first_in(holders, name, scope.file)
        finally:
            self._searching.discard((scope, name))

    def holders(self, scope: Scope, position: int) -> Values:
        """The modules and namespaces that it opens, the last first."""
        rules = scope.file.language.rules
        others = [star for star in reversed(scope.stars) if not nodes.contains(star.node, position)]
        if rules.namespaces and len(others) < len(scope.stars):
            return ()  # the path in one star cannot depend on another
        found = merged(self._opened(scope, star) for star in others)
        everywhere = rules.reaches_everywhere and scope.kind == "module"
        return found + self._everywhere(scope.file) if everywhere else found

    def first_in(self, holders: Values, name: str, user: Facts) -> Values:
        unlisted: Values = ()
        for holder in holders:
            found = self._graph.names.members((holder,), name, user)
            if any(not isinstance(value, Other | Namespace) for value in found):
                if not user.language.rules.explicit_self or self._is_public(holder, name):
                    return found
                unlisted = found + UNKNOWN  # `__all__` may be built in a way that is not read
        return unlisted

    def _opened(self, scope: Scope, star: Star) -> Values:
        if star.module is not None:
            return self._graph.linker.load(star.module, scope)
        key = (scope.file.path, star.node.start_byte)
        return self._memo.get(key, lambda: self._graph.inference.evaluate(scope.file, star.node))

    def _everywhere(self, user: Facts) -> Values:
        """The namespaces that C#'s `global using` opens in every file."""
        sources = self._graph.sources
        return self._memo.get(
            user.language.family,
            lambda: merged(
                self._opened(file.module, star)
                for file in sources.parsed(sources.declaring("using", user.language))
                for star in file.module.stars
                if star.everywhere
            ),
        )

    def _is_public(self, module: Value, name: str) -> bool:
        file = self._graph.sources.facts(module.path) if isinstance(module, Module) else None
        if file and file.public:
            return name in file.public_names
        return not name.startswith("_")
