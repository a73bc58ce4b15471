"""What a name or an expression may stand for."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Generic, TypeVar

from covey_agents.index.graph.parse.facts import Binding, Facts, Scope

# A generated file may assign one name thousands of times.
MAX_COMPARED = 50
_SECONDARY = ("import", "declaration", "namespace")


class Symbol:
    """All the bindings of one name in one scope."""

    __slots__ = ("_identity", "key", "scope")

    def __init__(self, scope: Scope, key: str) -> None:
        self.scope, self.key = scope, key
        self._identity = (scope.file.path, scope.start, scope.kind, key)

    @classmethod
    def of(cls, binding: Binding) -> "Symbol":
        return cls(binding.scope, binding.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbol) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"Symbol({self.file.path}:{self.line} {self.qualified})"

    @property
    def file(self) -> Facts:
        return self.scope.file

    @property
    def bindings(self) -> list[Binding]:
        return self.scope.names[self.key]

    @property
    def binding(self) -> Binding:
        """The one that a reader would call the definition."""
        return min(
            self.bindings[:MAX_COMPARED],
            key=lambda each: (each.kind in _SECONDARY, "attribute" in each.flags),
        )

    @property
    def name(self) -> str:
        return self.bindings[0].name

    @property
    def kind(self) -> str:
        return self.binding.kind

    @property
    def line(self) -> int:
        return self.binding.token.start_point[0] + 1

    @property
    def is_member(self) -> bool:
        return self.scope.kind in ("class", "record") or self.bindings[0].owner is not None

    @property
    def is_local(self) -> bool:
        """Whether only code in the same function can name it."""
        hidden = self.scope.kind in ("function", "closure", "block", "comprehension")
        return hidden and not self.is_member and "promoted" not in self.bindings[0].flags

    @property
    def qualified(self) -> str:
        """Its name within its file."""
        own = self.key if self.bindings[0].owner else self.name
        around = [scope.definition for scope in self.scope.outwards() if scope.definition]
        names = [each.key if each.owner else each.name for each in reversed(around)]
        return ".".join(filter(None, [*names, own])).replace("::", ".") or "(anonymous)"


@dataclass(frozen=True, slots=True)
class Module:
    path: str  # a file, or a folder where that is a package


@dataclass(frozen=True, slots=True)
class Namespace:
    """A name that nothing defines, taken to open a longer path. It may be any of `paths`."""

    paths: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Instance:
    of: Symbol


@dataclass(frozen=True, slots=True)
class Super:
    of: Symbol


@dataclass(frozen=True, slots=True)
class Container:
    """A list, an option or a smart pointer."""

    element: "Values"
    keyed: bool = False  # a map: a loop over it gives its keys


@dataclass(frozen=True, slots=True)
class Signature:
    """A function that is known only by its type, such as `(item: Item) => Result`."""

    scope: Scope


class Other(Enum):
    UNKNOWN = "could be anything"
    EXTERNAL = "certainly not from this repository"


Value = Symbol | Module | Namespace | Instance | Super | Container | Signature | Other
Values = tuple[Value, ...]
UNKNOWN: Values = (Other.UNKNOWN,)
EXTERNAL: Values = (Other.EXTERNAL,)

T = TypeVar("T")


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def merged(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return distinct(item for group in groups for item in group)


def symbols_in(values: Iterable[Value]) -> tuple[Symbol, ...]:
    return tuple(value for value in values if isinstance(value, Symbol))


def classes_in(values: Iterable[Value]) -> tuple[Symbol, ...]:
    """The classes that the instances among the values belong to."""
    return distinct(value.of for value in values if isinstance(value, Instance))


class Memo(Generic[T]):
    """Remembers answers. A question that leads back to itself gets nothing from the inner ask."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[T, ...]] = {}

    def get(self, key: Hashable, compute: Callable[[], tuple[T, ...]]) -> tuple[T, ...]:
        if key not in self._known:
            self._known[key] = ()
            try:
                self._known[key] = compute()
            except RecursionError:
                del self._known[key]
                raise
        return self._known[key]
