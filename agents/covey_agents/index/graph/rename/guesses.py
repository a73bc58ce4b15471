"""Which uses of uncertain meaning to rename: those that could hardly mean anything else.

`x.name`, with `x` of unknown type, is a member of some class of the repository or of a library.
It is taken for the symbol if no other definition fits it, and nothing points to a library.
"""

import posixpath
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.parse.signatures import accepts
from covey_agents.index.graph.references import Reference, Use, meaning, uses
from covey_agents.index.graph.rename.family import namesakes
from covey_agents.index.graph.rename.library import is_on_library_object
from covey_agents.index.graph.rename.library_names import COMMON, UNIVERSAL, folded
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import UNKNOWN, Instance, Other, Symbol, symbols_in
from covey_agents.index.paths import Role, role_of
from covey_agents.index.syntax import text_of

# A name that more files than this mention is taken to be defined in one of them.
MAX_MENTIONS = 10


class Guesses:
    def __init__(
        self, graph: Resolver, symbols: Sequence[Symbol], found: Sequence[Reference]
    ) -> None:
        self._graph, self._symbols, self._first = graph, set(symbols), symbols[0]
        # The uses that may mean the symbols, and that nothing takes for another definition.
        self.all = [
            each
            for each in found
            if each.guessed and each.word == self._first.name
            if each.as_key or self._symbols.issuperset(symbols_in(meaning(graph, each)))
        ]

    def safe(self) -> list[Reference]:
        fitting = self._fitting()
        if not fitting or not self._first.is_member or _is_package_private(self._first):
            return fitting
        if self._is_shared_with_a_library(fitting):
            # A declared union that holds the class settles it, whatever else the union holds.
            return [each for each in fitting if self._is_in_union(each)]
        return [each for each in fitting if not self._is_on_another_object(each)]

    def _fitting(self) -> list[Reference]:
        """Those that fit one of the symbols, and no other definition in the repository."""
        found = [each for each in self.all if _has_form_of(self._first, each)]
        if all(role_of(each.file.path) is Role.TEST for each in self._symbols):
            found = [each for each in found if role_of(each.file.path) is Role.TEST]
        rivals = set(namesakes(self._graph, self._first)) - self._symbols if found else ()
        return [
            use
            for use in found
            if any(_fits(each, use) for each in self._symbols)
            if self._is_in_union(use) or not any(_fits(each, use) for each in rivals)
        ]

    def _is_in_union(self, use: Use) -> bool:
        return use.file.language.rules.union_types and bool(symbols_in(meaning(self._graph, use)))

    def _is_shared_with_a_library(self, fitting: list[Reference]) -> bool:
        """One use on a library's object puts all the unknown ones in doubt."""
        if folded(self._first.name) in COMMON or self._is_used_elsewhere():
            return True
        return any(
            not self._symbols.union(UNKNOWN).issuperset(meaning(self._graph, use))
            or self._is_delegation(use)
            or is_on_library_object(self._graph, use.file, use.node)
            for use in fitting
            if use.is_token and use.follows_dot
        )

    def _is_used_elsewhere(self) -> bool:
        """Whether the name is also that of a member which the repository does not define."""
        files, name = self._graph.sources.naming(self._first), self._first.name
        return any(self._shows_another(use) for file in files for use in uses(file, name))

    def _shows_another(self, use: Use) -> bool:
        file, grammar = use.file, use.file.language.expressions
        if not use.is_token:
            return False
        if nodes.qualifier(grammar, use.node):
            same_form = nodes.is_called(grammar, use.node) == (self._first.kind == "method")
            return same_form and Other.EXTERNAL in meaning(self._graph, use)
        # `Namespace(name=...)` and `define!(name)` make members.
        is_keyword = use.position in file.keys and file.language.rules.explicit_self
        in_macro = use.node.parent is not None and use.node.parent.type in grammar.token_lists
        return (is_keyword or in_macro) and not symbols_in(meaning(self._graph, use))

    def _is_delegation(self, use: Use) -> bool:
        """A wrapper's only method of the name passes the call on, as in `self._inner.name()`."""
        grammar = use.file.language.expressions
        function = use.file.scope_at(use.position).nearest("function").definition
        if not function or self._symbols != {Symbol.of(function)}:
            return False
        holder = nodes.qualifier(grammar, use.node)
        field = holder and nodes.last_name(grammar, holder)
        is_field = field is not None and nodes.qualifier(grammar, field) is not None
        return is_field and meaning(self._graph, use) == UNKNOWN

    def _is_on_another_object(self, use: Use) -> bool:
        file, graph = use.file, self._graph
        holder = nodes.qualifier(file.language.expressions, use.node) if use.is_token else None
        if holder is None or meaning(graph, use) != UNKNOWN:
            return False
        if not file.language.rules.dynamic:  # its class is known, and lacks the member
            return all(
                isinstance(each, Instance) for each in graph.inference.evaluate(file, holder)
            )
        return not all(_is_defined(graph, each) for each in _members_used(graph, file, holder))


def _has_form_of(symbol: Symbol, use: Reference) -> bool:
    """Whether it is written as only a use of such a symbol would be."""
    rules = use.file.language.rules
    if not use.is_token:
        return True  # a macro's body sees the names of whichever file it is used in
    if not symbol.is_member:
        after = use.node.next_sibling
        return symbol.kind == "macro" and after is not None and after.type == "!"
    if use.position in use.file.labels:
        return symbol.kind == "constant"
    if use.node.parent and use.node.parent.type == "block_argument":  # Ruby's `&:name`
        return use.node.type == "simple_symbol"
    if not use.follows_dot or use.position in use.file.keys:
        return False
    if not rules.dynamic or rules.union_types or symbol.kind == "property":
        return True
    # Data, such as parsed options, has attributes that no class defines.
    several_words = folded(symbol.name) != symbol.name
    is_call = use.edge == "calls" or rules.allocator is not None
    return symbol.kind == "method" and (is_call or several_words)


def _fits(symbol: Symbol, use: Use) -> bool:
    language = use.file.language
    same_folder = posixpath.dirname(use.file.path) == posixpath.dirname(symbol.file.path)
    if _is_package_private(symbol) and not same_folder:
        return False
    call = nodes.call_of(language.expressions, use.node) if use.is_token else None
    is_method = symbol.key.endswith("()")
    if language.rules.separate_methods and symbol.is_member and is_method != bool(call):
        return False
    return any(accepts(binding, call) for binding in symbol.bindings)


def _is_package_private(symbol: Symbol) -> bool:
    return symbol.file.language.rules.imports == "package" and not symbol.name[0].isupper()


def _members_used(graph: Resolver, file: Facts, variable: Node) -> Iterator[Use]:
    """Each `name` that is written as `variable.name`, if the variable is a local one."""
    grammar = file.language.expressions
    named = graph.names.resolve(file, variable) if variable.type in grammar.names else UNKNOWN
    if not all(isinstance(each, Symbol) and each.is_local for each in named):
        return
    for use in uses(file, text_of(variable)):
        access = use.node.parent
        if use.is_token and access and access.type in grammar.members:
            member = nodes.child(access, grammar.members[access.type][1])
            if member and member != use.node and meaning(graph, use) == named:
                yield Use(file, member.start_byte, text_of(member), member)


def _is_defined(graph: Resolver, member: Use) -> bool:
    paths = graph.sources.mentioning(member.word, member.file.language.family)
    if member.word.startswith("__") or member.word in UNIVERSAL or len(paths) > MAX_MENTIONS:
        return True
    return any(member.word in file.by_name for file in graph.sources.parsed(paths))
