"""What one file says by itself: its scopes and the names bound in them."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from tree_sitter import Node

from covey_agents.index.graph.parse.nodes import contains, leaves
from covey_agents.index.languages.language import Language
from covey_agents.index.syntax import text_of

CALLABLE_SCOPES = ("function", "closure")
_START = attrgetter("start")


@dataclass(slots=True, eq=False)
class Scope:
    # module, namespace, class, record (an object literal), function, closure, block,
    # comprehension or exports
    kind: str
    start: int
    end: int
    file: "Facts"
    parent: "Scope | None" = None
    definition: "Binding | None" = None
    # What comes before is its header: parameters or bases.
    body_start: int = 0
    names: "dict[str, list[Binding]]" = field(default_factory=dict)
    namespace: tuple[str, ...] = ()
    stars: "tuple[Star, ...]" = ()
    # A class's bases, each with `inherits` or `implements`.
    bases: tuple[tuple[Node, str], ...] = ()
    # A function's declared type, and what it returns.
    returns: Node | None = None
    results: tuple[Node, ...] = ()
    extends: Node | None = None  # the type that an extension method adds itself to
    # Names declared `global` or `nonlocal`.
    outer: dict[str, str] | None = None
    # A comprehension's first iterable, which is evaluated outside it.
    outside: Node | None = None

    def outwards(self) -> "Iterator[Scope]":
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def nearest(self, *kinds: str) -> "Scope":
        """This scope or the closest around it of one of the kinds; failing that, the module."""
        return next((scope for scope in self.outwards() if scope.kind in kinds), self.file.module)


@dataclass(slots=True, frozen=True)
class Star:
    """`import *`: of a module named in text, or of what an expression names."""

    module: str | None
    node: Node
    everywhere: bool = False


@dataclass(slots=True, eq=False)
class Binding:
    name: str
    kind: str
    token: Node
    whole: Node
    scope: Scope
    # Its entry in `scope.names`, which tells apart things that may share a name.
    key: str = ""
    body: Scope | None = None
    owner: Node | None = None
    type: Node | None = None
    value: Node | None = None
    each: Node | None = None  # it takes each element of this in turn
    entered: Node | None = None  # it takes what this context manager gives
    second: Node | None = None  # it takes the second result of this call
    variant: Node | None = None  # it takes the first field of this variant of an enum
    # An import: of `member` from `module`. Either may be absent.
    module: str | None = None
    member: Node | None = None
    flags: frozenset[str] = frozenset()


class Facts:
    def __init__(self, path: str, language: Language, source: bytes, root: Node) -> None:
        self.path, self.language, self.source, self.root = path, language, source, root
        self.module = Scope("module", 0, len(source) + 1, self)
        self.exports = Scope("exports", -1, -1, self, self.module)
        self.scopes = [self.module]  # by start
        self.by_name: dict[str, list[Binding]] = {}
        # These are keyed by the first byte of a token.
        self.bindings: dict[int, Binding] = {}
        self.imported: dict[int, Binding] = {}  # the `member` of an import
        self.keys: dict[int, Node | None] = {}  # `f(key=...)`, `T{key: ...}`: and whose key it is
        self.shorthands: set[int] = set()  # `{name}`: both a key and a variable
        self.labels: set[int] = set()  # `case NAME:`, which may be an enum's constant
        self.ignored: set[int] = set()
        self.reassigned: dict[str, list[tuple[Node, Node]]] = {}
        self.internal: list[Node] = []  # what other files cannot see, as if `static`
        self.includes: dict[str, int] = {}  # each with its position
        self.public: list[Node] = []  # what lists the names that it exports
        self.main: Node | None = None  # `export default`
        self.sole: Node | None = None  # `module.exports =`

    def scope_at(self, position: int) -> Scope:
        scope = self.scopes[bisect_right(self.scopes, position, key=_START) - 1]
        while scope.end <= position and scope.parent:
            scope = scope.parent
        return scope

    @cached_property
    def public_names(self) -> frozenset[str]:
        return frozenset(text_of(leaf) for node in self.public for leaf in leaves(node))

    @cached_property
    def _variables(self) -> list[tuple[Node, Binding]]:
        top = (each for bindings in self.module.names.values() for each in bindings)
        valued = [(each.value, each) for each in top if each.value]
        return sorted(valued, key=lambda pair: pair[0].start_byte)

    def variable_at(self, position: int) -> Binding | None:
        """The top-level variable whose value holds a position."""
        index = bisect_right(self._variables, position, key=lambda pair: pair[0].start_byte) - 1
        found = index >= 0 and contains(self._variables[index][0], position)
        return self._variables[index][1] if found else None

    def does_include(self, other: "Facts") -> bool:
        return any(f"/{other.path}".endswith(f"/{name}") for name in self.includes)

    def base_edge(self, position: int) -> str | None:
        """`inherits` or `implements`, if the position is within the bases of a class."""
        bases = self.scope_at(position).bases
        return next((edge for node, edge in bases if contains(node, position)), None)


def method_key(name: str) -> str:
    return name + "()"


def header_key(name: str) -> str:
    """A class's type parameter: visible inside the class, but not one of its members."""
    return f"<{name}>"
