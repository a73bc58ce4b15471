"""The shape of a language's description. docs/graph.md lists the captures of its two queries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# A child of a node: a field's name, or a position among the named children.
Child = str | int


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Expressions:
    """What the grammar's node types mean."""

    names: frozenset[str]
    # `object.name`: the children that hold the object and the name.
    members: Mapping[str, tuple[Child, Child]]
    # The child that is called or constructed.
    calls: Mapping[str, Child]
    # Nodes that mean what one child means, such as brackets, `await` or a pointer type.
    through: Mapping[str, Child]
    # Nodes whose child names their type.
    casts: Mapping[str, Child] = field(default_factory=dict)
    # Nodes that take the element out of a child (`x[0]`), and types that hold one (`T[]`).
    elements: Mapping[str, Child] = field(default_factory=dict)
    arrays: Mapping[str, Child] = field(default_factory=dict)
    # `Head<Argument>`. It stands for its argument if the head is `transparent`.
    generics: frozenset[str] = frozenset()
    transparent: frozenset[str] = frozenset()
    containers: frozenset[str] = frozenset()
    mappings: frozenset[str] = frozenset()  # containers of their last argument, by key
    unwrappers: frozenset[str] = frozenset()  # a container's methods that give its element
    visitors: frozenset[str] = frozenset()  # its methods that pass each element to a closure
    keepers: frozenset[str] = frozenset()  # its methods that give a container of the same
    copiers: frozenset[str] = frozenset()  # a library's methods that give any object back
    makers: frozenset[str] = frozenset()  # built-in functions that make one of the type given
    # Nodes that may be any one of their children.
    unions: frozenset[str] = frozenset()
    nulls: frozenset[str] = frozenset()
    literals: frozenset[str] = frozenset()
    lists: frozenset[str] = frozenset()
    # `a::b::c`, however it nests; and the lists that share a prefix, as in `a::{b, c}`.
    paths: frozenset[str] = frozenset()
    path_groups: frozenset[str] = frozenset()
    path_group_parts: frozenset[str] = frozenset()
    # Unparsed runs of tokens: a macro's arguments.
    token_lists: frozenset[str] = frozenset()
    # Nodes that bind the names inside them, but for the fields or types listed. A declarator
    # passes on the declared type; a pattern does not.
    patterns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    declarators: frozenset[str] = frozenset()
    lowercase_patterns: bool = False  # a capitalised name in a pattern is a constant
    # Names with a sigil, which never collide with functions or classes.
    sigil: str | None = None
    # The words for the current object or class, and for its base.
    selves: frozenset[str] = frozenset()
    supers: frozenset[str] = frozenset()
    # Functions that take a module's name and give the module.
    loaders: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Rules:
    """How a name finds its definition."""

    # How an import names a file: see `graph/resolve/modules.py`.
    imports: Literal["dotted", "relative", "package", "crate", "include", "none"]
    # The files that may hold the module `{}`.
    module_files: tuple[str, ...] = ()
    # Top-level names are visible in other files of the same namespace, with no import.
    namespaces: bool = False
    # Where the members of a class may be written.
    members_in: Literal["body", "file", "folder", "project", "impls"] = "body"
    # Matches each line that can declare the top-level `NAME`, so that other files go unparsed.
    declaration_line: bytes = b""
    # Matches each file that can hold a class with more than one base.
    several_bases: bytes = b""
    # A bare name inside a class may mean one of its members.
    implicit_self: bool = False
    # Python's scopes: a method's first parameter is the object, a class body runs from top to
    # bottom, and a function's header is evaluated outside the function.
    explicit_self: bool = False
    # A local variable exists only after its declaration.
    ordered_locals: bool = True
    # A program may leave types out. A parameter then has the type that its callers pass.
    dynamic: bool = False
    # A call must pass as many arguments as the function's definition asks for.
    strict_arity: bool = True
    # A call may name the parameters that it fills.
    keyword_arguments: bool = False
    # Nothing can add a member to a library's type.
    closed_types: bool = False
    # A field and a method may share a name.
    separate_methods: bool = False
    # A type implements an interface by having its methods, and an embedded type is a field too.
    structural: bool = False
    # Types may be unions, and an object literal has the type that its place asks for.
    union_types: bool = False
    # The method that a call of the class runs; None if it is named after the class.
    initializer: str | None = None
    # The method of a class that makes an instance.
    allocator: str | None = None
    # `this` in a plain function is not that of the code around it.
    rebinds_this: bool = False
    # An import may name a namespace, and not only what is in one.
    imports_namespaces: bool = True
    # C#'s `global using` and extension methods, which take a search of all files.
    reaches_everywhere: bool = False
    # A class lives in a file of its name.
    file_per_class: bool = False
    # How to import the name `{new}` as `{old}`.
    import_as: str | None = None
    identifier: str = r"[^\W\d]\w*"
    keywords: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    extensions: tuple[str, ...]
    # What a reader would call the file's definitions. The index runs this on every file.
    definitions: str
    # Scopes, imports and all other names. The graph runs this on the files that it needs.
    bindings: str
    expressions: Expressions
    rules: Rules
    # Languages of one family can refer to each other's definitions.
    family: str
    # Nodes that belong to the definition inside them, such as `export` or its decorators.
    wrappers: tuple[str, ...] = ()
    # Nodes that belong to the definition below them.
    preambles: tuple[str, ...] = ("comment",)
    # Text that the grammar would trip over, which is read as spaces.
    noise: bytes = b""
    # Indexing looks no deeper for a definition, which spares it most of the tree.
    depth: int = 24
