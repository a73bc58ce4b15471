"""Names that cross files: imports, exports, packages and namespaces."""

import posixpath
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts, Scope, Star
from covey_agents.index.graph.resolve.sources import stem
from covey_agents.index.graph.resolve.values import (
    EXTERNAL,
    UNKNOWN,
    Memo,
    Module,
    Namespace,
    Other,
    Symbol,
    Value,
    Values,
    distinct,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

# Where more files than this may declare a name, only those that the user includes are read.
MAX_DECLARING_FILES = 150


class Linker:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._memo: Memo[Value] = Memo()
        self._bindings: Memo[Binding] = Memo()
        self._following: set[object] = set()

    def meaning(self, symbol: Symbol) -> Values:
        """The symbol itself or, as far as it is an import, what it imports."""
        imports = self._bindings.get(
            symbol, lambda: tuple(each for each in symbol.bindings if each.kind == "import")
        )
        own = self._graph.classes.canonical(symbol) if len(imports) < len(symbol.bindings) else ()
        return merged([*map(self.follow, imports), own]) if imports else own

    def follow(self, binding: Binding) -> Values:
        if binding in self._following:
            return ()
        self._following.add(binding)
        try:
            return self._imported(binding)
        finally:
            self._following.discard(binding)

    def load(self, name: str, scope: Scope) -> Values:
        return tuple(map(Module, self._graph.modules.find(name, scope))) or EXTERNAL

    def as_whole(self, module: Value) -> Values:
        """A module that sets `module.exports` to a definition stands for that definition."""
        file = self._graph.sources.facts(module.path) if isinstance(module, Module) else None
        if file and file.sole:
            return symbols_in(self._graph.names.denote(file, file.sole)) or (module,)
        return (module,)

    def exported(self, module: Module, name: str, user: Facts, through_sole: bool = True) -> Values:
        rules, modules = user.language.rules, self._graph.modules
        if rules.imports == "package":
            return self.in_folder(module.path, name)
        file = self._graph.sources.facts(module.path)
        if file and rules.imports == "relative":
            return self._script_export(file, name, through_sole)
        if file and rules.imports == "crate" and name == "super":
            return tuple(map(Module, modules.parent_module(file)))
        found = self._in_module(file.module, name) if file else ()
        if rules.imports == "dotted" and not (found and Other.UNKNOWN not in found):
            is_bound = file and found and name in file.module.names
            inner = () if is_bound else modules.submodule(module.path, name, user)
            return tuple(map(Module, inner)) or found
        return found

    def in_inline_module(self, module: Symbol, name: str) -> Values:
        return merged(self._in_module(each.body, name) for each in module.bindings if each.body)

    def in_folder(self, folder: str, name: str, package: tuple[str, ...] | None = None) -> Values:
        """A Go package's top-level name."""
        sources = self._graph.sources
        paths = (path for path in sources.folders.get(folder, ()) if path.endswith(".go"))
        for file in sources.parsed(path for path in paths if sources.mentions(path, name)):
            own = file.module.namespace
            matches = own == package if package else not "".join(own).endswith("_test")
            if matches and any(b.kind != "import" for b in file.module.names.get(name, ())):
                return (Symbol(file.module, name),)  # any others are for other build targets
        return ()

    def in_namespace(self, namespace: Namespace, name: str, user: Facts) -> Values:
        for path in namespace.paths:
            if found := self._global(path, name, user):
                return found
        return (Namespace(tuple((*path, name) for path in namespace.paths)),)

    def beyond(self, scope: Scope, name: str, position: int) -> Values:
        """What a scope sees without naming it: its namespace or package, and `import *`."""
        file, rules = scope.file, scope.file.language.rules
        if rules.imports == "package" and scope.kind == "module":
            found = self.in_folder(posixpath.dirname(file.path), name, scope.namespace)
            return found or self._starred(scope, name, position)
        if rules.namespaces and scope.kind in ("module", "namespace") and name[0] != "$":
            shortest = len(scope.parent.namespace) if scope.parent else -1
            for length in range(len(scope.namespace), shortest, -1):
                if found := self._global(scope.namespace[:length], name, file):
                    return found
        return self._starred(scope, name, position)

    def undeclared(self, file: Facts, name: str, position: int) -> Values:
        rules = file.language.rules
        if rules.namespaces and name[0] != "$":
            scope = file.scope_at(position)
            opened = [scope.namespace[:length] for length in range(len(scope.namespace), -1, -1)]
            for each in scope.outwards():
                for star in self._stars(each, position):
                    opened += (
                        p
                        for n in self._star(each, star)
                        if isinstance(n, Namespace)
                        for p in n.paths
                    )
            return (Namespace(distinct((*path, name) for path in opened)),)
        if rules.imports == "crate" and name in self._graph.modules.crates:
            return (Module(self._graph.modules.crates[name]),)
        # Scripts share globals, and Rust's macros need no import.
        return EXTERNAL if rules.imports in ("dotted", "package") else UNKNOWN

    def crate_word(self, file: Facts, token: Node) -> Values:
        """Rust's `crate`, `super` and `self` at the start of a path."""
        word, modules = text_of(token), self._graph.modules
        if word == "crate":
            return (Module(modules.crate_root(file.path)),)
        opens_path = nodes.opens_path(file.language.expressions, token)
        if word != "super" and not (word == "self" and opens_path):
            return ()
        scope = file.scope_at(token.start_byte).nearest("namespace")
        if word == "super":
            if scope.parent is None:
                return tuple(map(Module, modules.parent_module(file)))
            scope = scope.parent.nearest("namespace")
        return (Symbol.of(scope.definition) if scope.definition else Module(file.path),)

    def top_level(self, path: tuple[str, ...], name: str, user: Facts) -> tuple[Symbol, ...]:
        """Every definition and declaration of a name in a namespace, in any file."""
        return distinct(
            Symbol.of(binding)
            for binding in self.declared(name, user)
            if binding.scope.kind in ("module", "namespace") and self._is_in(binding, path)
            if _is_one_unit(binding.scope.file, user) or not _is_internal(binding)
        )

    def declared(self, name: str, user: Facts) -> tuple[Binding, ...]:
        sources = self._graph.sources

        def read(paths: list[str]) -> tuple[Binding, ...]:
            bindings = merged(file.by_name.get(name, ()) for file in sources.parsed(paths))
            return tuple(binding for binding in bindings if binding.kind != "import")

        family = user.language.family
        if user.includes and len(sources.mentioning(name, family)) > MAX_DECLARING_FILES:
            near = self._included_stems(user)
            paths = sources.mentioning(name, family)
            if not user.language.rules.declaration_line:
                return read([path for path in paths if stem(path) in near])
        key = (name, family)
        return self._bindings.get(key, lambda: read(sources.declaring(name, user.language)))

    def _is_in(self, binding: Binding, path: tuple[str, ...]) -> bool:
        if not binding.owner:
            return binding.scope.namespace == path
        if path[-1:] != (text_of(binding.owner),):
            return False
        owners = self._graph.names.denote(binding.scope.file, binding.owner)
        return any(isinstance(owner, Namespace) and path in owner.paths for owner in owners)

    def _global(self, path: tuple[str, ...], name: str, user: Facts) -> Values:
        settle = self._graph.classes.settle
        found = merged(map(settle, self.top_level(path, name, user)))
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

    def _imported(self, binding: Binding) -> Values:
        file, names = binding.scope.file, self._graph.names
        if binding.module is None:
            found = names.used(file, binding.member) if binding.member else UNKNOWN
            if file.language.rules.imports_namespaces:
                return found
            return EXTERNAL if any(isinstance(each, Namespace) for each in found) else found
        modules = self.load(binding.module, binding.scope)
        if binding.member:
            wholes = self._graph.inference.values_of(modules)
            return names.members(wholes, nodes.name_of(binding.member), file)
        if "default" in binding.flags:
            return names.members(modules, "default", file)
        return merged(map(self.as_whole, modules))

    def _in_module(self, scope: Scope, name: str) -> Values:
        found = self.meaning(Symbol(scope, name)) if name in scope.names else ()
        return found or self._starred(scope, name, -1)

    def _script_export(self, file: Facts, name: str, through_sole: bool) -> Values:
        names = self._graph.names
        if name in file.exports.names:
            return self.meaning(Symbol(file.exports, name))
        if name == "default":
            return names.denote(file, file.main) if file.main else self.as_whole(Module(file.path))
        if name in file.module.names and name in file.public_names:
            return self.meaning(Symbol(file.module, name))
        if file.sole and through_sole:
            return names.members(self._graph.inference.evaluate(file, file.sole), name, file)
        return self._starred(file.module, name, -1, exports=True)

    def _stars(self, scope: Scope, position: int) -> list[Star]:
        """The scope's `import *` lines, last first. The path in one cannot depend on another."""
        stars = list(reversed(scope.stars))
        if scope.file.language.rules.namespaces and any(
            nodes.contains(s.node, position) for s in stars
        ):
            return []
        return [star for star in stars if not nodes.contains(star.node, position)]

    def _star(self, scope: Scope, star: Star) -> Values:
        if star.module is not None:
            return self.load(star.module, scope)
        key = (scope.file.path, star.node.start_byte)
        return self._memo.get(key, lambda: self._graph.inference.evaluate(scope.file, star.node))

    def _everywhere(self, user: Facts) -> Values:
        """The namespaces that C#'s `global using` opens in every file."""
        sources = self._graph.sources
        return self._memo.get(
            user.language.family,
            lambda: merged(
                self._star(file.module, star)
                for file in sources.parsed(sources.declaring("using", user.language))
                for star in file.module.stars
                if star.everywhere
            ),
        )

    def _starred(self, scope: Scope, name: str, position: int, exports: bool = False) -> Values:
        file, rules = scope.file, scope.file.language.rules
        key = (file.path, scope.start, name)
        if key in self._following or (rules.imports == "relative") != exports:
            return ()
        stars = self._stars(scope, position)
        holders = merged(self._star(scope, star) for star in stars)
        if rules.reaches_everywhere and scope.kind == "module":
            holders += self._everywhere(file) if len(stars) == len(scope.stars) else ()
        self._following.add(key)
        try:
            unlisted: Values = ()
            for holder in holders:
                found = self._graph.names.members((holder,), name, file)
                if any(not isinstance(value, Other | Namespace) for value in found):
                    if not rules.explicit_self or self._is_starred(holder, name):
                        return found
                    unlisted = found + UNKNOWN  # `__all__` may be built in a way that is not read
            return unlisted
        finally:
            self._following.discard(key)

    def _is_starred(self, module: Value, name: str) -> bool:
        file = self._graph.sources.facts(module.path) if isinstance(module, Module) else None
        if file and file.public:
            return name in file.public_names
        return not name.startswith("_")


def _is_one_unit(file: Facts, user: Facts) -> bool:
    """Whether `user` is the file itself, its header, or a file that includes it."""
    same_place = file.path.rpartition(".")[0] == user.path.rpartition(".")[0]
    return same_place or any(f"/{file.path}".endswith(f"/{name}") for name in user.includes)


def _is_internal(binding: Binding) -> bool:
    """Whether it is hidden from other files. A header's definitions belong to its includers."""
    file, position = binding.scope.file, binding.token.start_byte
    in_header = posixpath.splitext(file.path)[1].startswith((".h", ".i"))
    if file.language.rules.imports != "include" or in_header:
        return False
    if file.language.family == "c" and binding.kind not in ("function", "method", "variable"):
        return True
    return any(nodes.contains(node, position) for node in file.internal)
