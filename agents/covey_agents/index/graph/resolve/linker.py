"""Names that cross files by way of a module: imports, exports and packages."""

import posixpath
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts, Scope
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
    merged,
    symbols_in,
)
from covey_agents.index.syntax import text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver


class Linker:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._bindings: Memo[Binding] = Memo()
        self._following: set[Binding] = set()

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
        sources = self._graph.sources
        path = module.path if isinstance(module, Module) else ""
        is_script = path in sources.languages and sources.languages[path].family == "javascript"
        file = sources.facts(path) if is_script else None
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

    def beyond(self, scope: Scope, name: str, position: int) -> Values:
        """What a scope sees without naming it: its namespace or package, and `import *`."""
        file, rules, starred = scope.file, scope.file.language.rules, self._graph.stars.find
        if rules.imports == "relative":  # its `export *` binds nothing in the file itself
            return ()
        if rules.imports == "package" and scope.kind == "module":
            found = self.in_folder(posixpath.dirname(file.path), name, scope.namespace)
            return found or starred(scope, name, position)
        if rules.namespaces and scope.kind in ("module", "namespace") and name[0] != "$":
            return self._graph.namespaces.around(scope, name) or starred(scope, name, position)
        return starred(scope, name, position)

    def undeclared(self, file: Facts, name: str, position: int) -> Values:
        rules = file.language.rules
        if rules.namespaces and name[0] != "$":
            return (self._graph.namespaces.opened_by(file, name, position),)
        if rules.imports == "crate" and name in self._graph.modules.crates:
            return (Module(self._graph.modules.crates[name]),)
        if rules.imports == "crate" and name in ("std", "core", "alloc"):
            return EXTERNAL
        # Scripts share globals, and Rust's macros need no import.
        return EXTERNAL if rules.imports in ("dotted", "package") else UNKNOWN

    def crate_word(self, file: Facts, token: Node) -> Values:
        """Rust's `crate`, `super` and `self` at the start of a path."""
        word, modules = text_of(token), self._graph.modules
        if word in ("crate", "$crate"):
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
        return found or self._graph.stars.find(scope, name)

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
        return self._graph.stars.find(file.module, name)
