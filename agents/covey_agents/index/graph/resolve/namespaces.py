"""Top-level names that other files see with no import, as in Java, C, C++, C#, Ruby and PHP."""

from typing import TYPE_CHECKING

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts, Scope
from covey_agents.index.graph.resolve.sources import is_header, stem
from covey_agents.index.graph.resolve.values import (
    Memo,
    Namespace,
    Symbol,
    Values,
    distinct,
    merged,
)
from covey_agents.index.syntax import text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

# Where more files than this may declare a name, only those that the user includes are read.
MAX_DECLARING_FILES = 150


class Namespaces:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._declared: Memo[Binding] = Memo()

    def member(self, namespace: Namespace, name: str, user: Facts) -> Values:
        for path in namespace.paths:
            if found := self._settled(path, name, user):
                return found
        return (Namespace(tuple((*path, name) for path in namespace.paths)),)

    def around(self, scope: Scope, name: str) -> Values:
        """The name in the namespaces that this scope opens, the innermost first."""
        shortest = len(scope.parent.namespace) if scope.parent else -1
        for length in range(len(scope.namespace), shortest, -1):
            if found := self._settled(scope.namespace[:length], name, scope.file):
                return found
        return ()

    def opened_by(self, file: Facts, name: str, position: int) -> Namespace:
        """A name that nothing defines may begin a longer path, in any namespace in sight."""
        scope = file.scope_at(position)
        paths = [scope.namespace[:length] for length in range(len(scope.namespace), -1, -1)]
        for holder in merged(
            self._graph.stars.holders(each, position) for each in scope.outwards()
        ):
            paths += holder.paths if isinstance(holder, Namespace) else ()
        return Namespace(distinct((*path, name) for path in paths))

    def top_level(self, path: tuple[str, ...], name: str, user: Facts) -> tuple[Symbol, ...]:
        """Every definition and declaration of a name in a namespace, in any file."""
        return distinct(
            Symbol.of(binding)
            for binding in self.declared(name, user)
            if binding.scope.kind in ("module", "namespace") and self._is_in(binding, path)
            if _is_one_unit(binding.scope.file, user) or not _is_internal(binding)
        )

    def declared(self, name: str, user: Facts) -> tuple[Binding, ...]:
        """What binds the name in any file of the user's language, apart from imports."""
        sources, language = self._graph.sources, user.language

        def read(paths: list[str]) -> tuple[Binding, ...]:
            bindings = merged(file.by_name.get(name, ()) for file in sources.parsed(paths))
            return tuple(binding for binding in bindings if binding.kind != "import")

        if user.includes and not language.rules.declaration_line:
            paths = sources.mentioning(name, language.family)
            if len(paths) > MAX_DECLARING_FILES:
                near = self._included_stems(user)
                return read([path for path in paths if stem(path) in near])
        key = (name, language.family)
        return self._declared.get(key, lambda: read(sources.declaring(name, language)))

    def _is_in(self, binding: Binding, path: tuple[str, ...]) -> bool:
        if not binding.owner:
            return binding.scope.namespace == path
        if path[-1:] != (text_of(binding.owner),):
            return False
        owners = self._graph.names.denote(binding.scope.file, binding.owner)
        return any(isinstance(owner, Namespace) and path in owner.paths for owner in owners)

    def _settled(self, path: tuple[str, ...], name: str, user: Facts) -> Values:
        found = merged(map(self._graph.classes.settle, self.top_level(path, name, user)))
        if len(found) > 1:  # several programs in one repository may each define it
            near = self._included_stems(user)
            return tuple(each for each in found if stem(each.file.path) in near) or found
        return found

    def _included_stems(self, user: Facts) -> set[str]:
        """The names of the files that it includes, directly or through one more."""
        find, sources = self._graph.modules.find, self._graph.sources
        direct = sources.parsed(path for name in user.includes for path in find(name, user.module))
        names = [user.path, *user.includes, *(name for file in direct for name in file.includes)]
        return set(map(stem, names))


def _is_one_unit(file: Facts, user: Facts) -> bool:
    """Whether `user` is the file itself, its header, or a file that includes it."""
    same_place = file.path.rpartition(".")[0] == user.path.rpartition(".")[0]
    return same_place or user.does_include(file)


def _is_internal(binding: Binding) -> bool:
    """Whether it is hidden from other files. A header's definitions belong to its includers."""
    file, position = binding.scope.file, binding.token.start_byte
    if file.language.rules.imports != "include" or is_header(file.path):
        return False
    if file.language.family == "c" and binding.kind not in ("function", "method", "variable"):
        return True
    return any(nodes.contains(node, position) for node in file.internal)
