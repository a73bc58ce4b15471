"""Classes: their bases, their members, and the parts of one that are written apart."""

import posixpath
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from covey_agents.index.graph.parse.facts import Binding, Facts, Scope, method_key
from covey_agents.index.graph.resolve.expected import expected
from covey_agents.index.graph.resolve.sources import stem
from covey_agents.index.graph.resolve.values import (
    MAX_COMPARED,
    Instance,
    Memo,
    Symbol,
    Values,
    classes_in,
    distinct,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

# These bring no methods of their own.
_PLAIN_BASE = re.compile(
    r"(\w+\.)?(object|ABC|Generic|Protocol|Exception|(Standard)?Error|Enum|Serializable|Cloneable)\b"
)


class Classes:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._symbols: Memo[Symbol] = Memo()
        self._scopes: Memo[Scope] = Memo()

    def of_body(self, scope: Scope) -> Symbol | None:
        """The class that a class body, or an `impl` block, belongs to."""
        definition = scope.definition
        if definition is None:
            return None
        if definition.kind == "impl":
            found = symbols_in(self._graph.names.resolve(scope.file, definition.token))
        else:
            found = self.settle(Symbol.of(definition))
        return found[0] if len(found) == 1 else None

    def owner(self, binding: Binding) -> Symbol | None:
        """The class that it is a member of."""
        if binding.owner:
            found = symbols_in(self._graph.names.denote(binding.scope.file, binding.owner))
            return found[0] if len(found) == 1 else None
        scope = binding.scope
        if "promoted" in binding.flags and scope.parent:
            scope = scope.parent
        return self.of_body(scope) if scope.kind in ("class", "record") else None

    def enclosing(self, scope: Scope) -> Symbol | None:
        """The class that `this` is an instance of."""
        rebinds = scope.file.language.rules.rebinds_this
        for each in scope.outwards():
            if each.kind == "class":
                return self.of_body(each)
            if each.kind == "function":
                if each.definition and (owner := self.owner(each.definition)):
                    return owner
                if rebinds and not (each.parent and each.parent.kind == "class"):
                    return None
        return None

    def canonical(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """As `settle`, but a constructor is its class and a promoted parameter its field."""
        binding = symbol.binding
        if "promoted" in binding.flags and binding.scope.parent:
            return (Symbol(binding.scope.parent, binding.name),)
        defined_outside = binding.owner and text_of(binding.owner) == binding.name
        if binding.key == "<constructor>" or (defined_outside and binding.kind == "method"):
            owner = self.owner(binding)
            return (owner,) if owner else ()
        return self.settle(symbol)

    def settle(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """The one symbol that stands for all its parts; several if it is unclear which is meant."""
        twins = self.twins(symbol)
        if len(twins) < 2:
            return (symbol,)
        defined = [each for each in twins if each.kind != "declaration"] or [twins[0]]
        if symbol.is_member or all("open" in each.binding.flags for each in defined):
            name = symbol.name.lower()
            return (min(defined, key=lambda each: _distance(each, name)),)
        if symbol.file.language.rules.imports == "package":
            return twins[:1]
        if symbol.kind != "declaration":
            return (symbol,)
        beside = [each for each in defined if stem(each.file.path) == stem(symbol.file.path)]
        return tuple(beside or defined)

    def twins(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """Its prototypes and definitions, or the parts of a partial or reopened class."""
        if symbol.is_local or not any(
            b.owner or b.kind == "declaration" or "open" in b.flags
            for b in symbol.bindings[:MAX_COMPARED]
        ):
            return self._in_package(symbol)
        return self._symbols.get(("twins", symbol), lambda: self._twins(symbol)) or (symbol,)

    def bodies(self, symbol: Symbol) -> tuple[Scope, ...]:
        return self._scopes.get(symbol, lambda: self._bodies(symbol)) or _own_bodies([symbol])

    def bases(self, symbol: Symbol) -> tuple[Symbol, ...]:
        return self._symbols.get(("bases", symbol), lambda: self._bases(symbol))

    def named_bases(self, body: Scope) -> tuple[Symbol, ...]:
        """The bases that this one body of a class names."""
        return merged(classes_in(self._graph.inference.typed(body.file, n)) for n, _ in body.bases)

    def library_bases(self, symbol: Symbol) -> list[str]:
        """`inherits` or `implements`, for each base in its lineage that is a library's."""
        return [
            edge
            for each in self.lineage(symbol)
            for body in self.bodies(each)
            for node, edge in body.bases
            if not classes_in(self._graph.inference.typed(body.file, node))
            if not _PLAIN_BASE.match(text_of(node))
        ]

    def lineage(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """The class and its ancestors in the repository, each before its own bases."""

        def order() -> tuple[Symbol, ...]:
            above = [each for base in self.bases(symbol) for each in self.lineage(base)]
            return distinct([symbol, *reversed(distinct(reversed(above)))])

        return self._symbols.get(("lineage", symbol), order) or (symbol,)

    def member(
        self, symbol: Symbol, name: str, called: bool = False, inherited: bool = False
    ) -> tuple[Symbol, ...]:
        keys, rules = [name], symbol.file.language.rules
        if rules.union_types and symbol.kind == "type" and len(bases := self.bases(symbol)) > 1:
            return self._symbols.get(
                ("union", symbol, name), lambda: merged(self.member(each, name) for each in bases)
            )
        if rules.separate_methods:
            keys.insert(0 if called else 1, method_key(name))
        for key in keys:
            if not inherited and (found := self.own_member(symbol, key)):
                return found
            for ancestor in self.lineage(symbol)[1:]:
                if found := self.own_member(ancestor, key):
                    return found
        # Go's embedded field has the name of its type, and C++'s constructor that of its class.
        named = (
            self.lineage(symbol)[rules.structural :]
            if symbol.file.language.family in ("go", "c")
            else ()
        )
        return tuple(each for each in named if each.name == name)[:1]

    def own_member(self, symbol: Symbol, key: str) -> tuple[Symbol, ...]:
        found = (Symbol(body, key) for body in self.bodies(symbol) if key in body.names)
        written = tuple(found) or self._attached(symbol, key)
        return symbols_in(merged(map(self._graph.linker.meaning, written)))

    def all_own_members(self, symbol: Symbol) -> tuple[Symbol, ...]:
        keys = [key for body in self.bodies(symbol) for key in body.names if key[0] != "<"]
        for file in self._graph.sources.parsed(self._neighbours(symbol, symbol.name)):
            keys += (binding.name for binding in file.bindings.values() if binding.owner)
        return merged(self.own_member(symbol, key) for key in distinct(keys))

    def initializers(self, symbol: Symbol) -> tuple[Symbol, ...]:
        name = symbol.file.language.rules.initializer
        if name is None:
            key = "<constructor>"
            return tuple(Symbol(body, key) for body in self.bodies(symbol) if key in body.names)
        return self.member(symbol, name, called=True) if name else ()

    def extensions(self, symbol: Symbol, name: str, user: Facts) -> tuple[Symbol, ...]:
        """The methods of that name that another crate, or C#'s `this` parameter, adds to it."""
        language, crate_files = symbol.file.language, self._graph.modules.crate_files
        if language.rules.members_in == "impls" and user.path not in crate_files(symbol.file.path):
            impls = self._impls(symbol, self._graph.sources.mentioning(name, language.family))
            traits = merged(map(self.named_bases, impls))
            own = [
                Symbol(body, method_key(name)) for body in impls if method_key(name) in body.names
            ]
            return tuple(own) or merged(self.member(each, name, called=True) for each in traits)
        if not language.rules.reaches_everywhere:
            return ()
        lineage = set(map(Instance, self.lineage(symbol)))
        return distinct(
            Symbol.of(binding)
            for binding in self._graph.namespaces.declared(name, symbol.file)
            if (body := binding.body) and body.extends
            if lineage.intersection(self._graph.inference.typed(body.file, body.extends))
        )

    def has_attachments(self, symbol: Symbol) -> bool:
        """Whether a script adds methods to a variable, as in `app.use = function ...`."""
        prefix = symbol.name + "."
        return symbol.file.language.rules.members_in == "file" and any(
            key.startswith(prefix) for key in symbol.scope.names
        )

    def _bases(self, symbol: Symbol) -> tuple[Symbol, ...]:
        inference, file, binding = self._graph.inference, symbol.file, symbol.binding
        implied: Values = ()
        if file.language.rules.union_types and binding.whole.type == "object":
            implied = expected(self._graph, file, binding.whole)
        elif binding.kind in ("variable", "parameter") and self.has_attachments(symbol):
            implied = inference.typed(file, binding.type) + inference.evaluate(file, binding.value)
        found = merged([*map(self.named_bases, self.bodies(symbol)), classes_in(implied)])
        return tuple(each for each in found if each != symbol)

    def _in_package(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """Go may define a name once for each build target. The first stands for them all."""
        file = symbol.file
        if file.language.rules.imports != "package" or symbol.scope is not file.module:
            return (symbol,)
        folder = posixpath.dirname(file.path)
        first = self._graph.linker.in_folder(folder, symbol.key, file.module.namespace)
        return distinct([*symbols_in(first), symbol])

    def _twins(self, symbol: Symbol) -> tuple[Symbol, ...]:
        binding = symbol.bindings[0]
        if owner := self.owner(binding):
            bodies = self.bodies(owner)
            inside = [Symbol(body, symbol.name) for body in bodies if symbol.name in body.names]
            return distinct([*inside, *self._attached(owner, symbol.name), symbol])
        if symbol.scope.kind == "class" or not symbol.file.language.rules.namespaces:
            return (symbol,)
        path = binding.scope.namespace + ((text_of(binding.owner),) if binding.owner else ())
        return distinct([*self._graph.namespaces.top_level(path, symbol.name, symbol.file), symbol])

    def _bodies(self, symbol: Symbol) -> tuple[Scope, ...]:
        parts = self.twins(symbol) if "open" in symbol.binding.flags else [symbol]
        bodies = _own_bodies(parts)
        if symbol.file.language.rules.members_in != "impls" or not symbol.name:
            return bodies
        return bodies + self._impls(symbol, self._graph.modules.crate_files(symbol.file.path))

    def _impls(self, symbol: Symbol, paths: Iterable[str]) -> tuple[Scope, ...]:
        sources = self._graph.sources
        return tuple(
            binding.body
            for file in sources.parsed(sources.declaring(symbol.name, symbol.file.language, paths))
            for binding in file.by_name.get(symbol.name, ())
            if binding.kind == "impl" and binding.body and self.of_body(binding.body) == symbol
        )

    def _attached(self, symbol: Symbol, name: str) -> tuple[Symbol, ...]:
        """Its members of that name that are written outside it."""
        return self._symbols.get(
            ("attached", symbol, name),
            lambda: distinct(
                Symbol.of(binding)
                for file in self._graph.sources.parsed(self._neighbours(symbol, name))
                for binding in file.by_name.get(name, ())
                if binding.owner and text_of(binding.owner).endswith(symbol.name)
                if self.owner(binding) == symbol
            ),
        )

    def _neighbours(self, symbol: Symbol, name: str) -> list[str]:
        file, sources = symbol.file, self._graph.sources
        paths: Iterable[str] = ()
        match file.language.rules.members_in if symbol.name else "body":
            case "file":
                return [file.path]
            case "folder":
                paths = sources.folders[posixpath.dirname(file.path)]
            case "project":  # only the few files that write `Class::`
                paths = sources.mentioning(symbol.name, file.language.family)
                marks = [f"{symbol.name}{mark}".encode() for mark in ("::", "<")]
                paths = (path for path in paths if any(m in sources.text(path) for m in marks))
        return [path for path in paths if sources.mentions(path, name)]


def _own_bodies(symbols: Iterable[Symbol]) -> tuple[Scope, ...]:
    bodies = (binding.body for symbol in symbols for binding in symbol.bindings)
    return tuple(body for body in bodies if body and body.kind in ("class", "record"))


def _distance(part: Symbol, name: str) -> tuple[bool, int, str, int]:
    """A class's main part is in the file named after it, or else in the shallowest."""
    path = part.file.path
    return stem(path).replace("_", "").lower() != name, path.count("/"), path, part.scope.start
