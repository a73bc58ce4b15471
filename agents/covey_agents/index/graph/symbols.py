"""From what a person types to the definitions that it may mean."""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.strings import resolve_path
from covey_agents.index.graph.resolve.values import Symbol, distinct, merged, symbols_in
from covey_agents.index.paths import module_parts, role_of
from covey_agents.workspace.wording import shown, some
from covey_protocol.errors import Code, CoveyError

MAX_NAME_LENGTH = 1000
# `path:name`, `path::name` or `path:line:name`
_LOCATED = re.compile(r"(?P<path>[^:]+\.\w+):+(?:(?P<line>\d+):)?(?P<name>\D.*)")


def defined_in(file: Facts) -> Iterator[Symbol]:
    """The file's definitions in order, without its imports and local variables."""
    bindings = sorted(file.bindings.values(), key=lambda binding: binding.token.start_byte)
    for symbol in distinct(Symbol.of(each) for each in bindings if each.kind != "import"):
        if not _is_minor(symbol):
            yield symbol


def address(symbol: Symbol) -> str:
    """A way to name it that `find` takes, and that means nothing else."""
    parens = "()" * symbol.key.endswith("()")
    return f"{shown(symbol.file.path)}:{symbol.line}:{symbol.qualified}{parens}"


def tidy_path(path: str) -> str:
    tidy = posixpath.normpath(path.strip().replace("\\", "/"))
    return "" if tidy == "." else tidy


def is_within(path: str, place: str) -> bool:
    return not place or path == place or path.startswith(place + "/")


def check_place(graph: Resolver, place: str) -> str:
    """A file or folder of the tree. The end of a path will do if only one file has it."""
    files = graph.sources.files
    if not place or place in files or any(is_within(path, place) for path in files):
        return place
    endings = [path for path in files if path.endswith("/" + place)]
    if len(endings) == 1:
        return endings[0]
    hint = f"; did you mean {some(endings, 5)}?" if endings else ""
    raise CoveyError(Code.NOT_FOUND, f"no such file or folder: {place}{hint}")


def find(graph: Resolver, text: str, path: str | None = None) -> tuple[Symbol, ...]:
    """The definitions of `name`, `Class.name`, `package.module.name` or `path:line:name`."""
    text, line = text.strip().strip("`'\""), None
    text, called = text.removesuffix("()"), text.endswith("()")
    if located := _LOCATED.fullmatch(text[:MAX_NAME_LENGTH]):
        path, text, line = located["path"], located["name"], located["line"]
    names = [name for name in re.split(r"\.(?:prototype\.)?|::|->|\\|(?<=\w)#", text) if name]
    if not names or len(text) > MAX_NAME_LENGTH or not text.isprintable():
        raise CoveyError(Code.INVALID_INPUT, "name a symbol, such as `parse` or `Parser.parse`")
    place = check_place(graph, tidy_path(path or ""))
    found = _named(graph, names, place)
    found = [each for each in found if line is None or _is_at(each, int(line))]
    matching = [each for each in found if _answers_to(each, names)] or _imported(
        graph, names, place
    )
    if not matching:
        raise _not_found(graph, names, place, found)
    if called or line:  # a field and a method may share a name, and even a line
        matching = [each for each in matching if each.key.endswith("()") == called] or matching
    least = min(map(_obscurity, matching))
    best = [each for each in matching if _obscurity(each) == least]
    settled = merged(symbols_in(graph.classes.canonical(each)) for each in best)
    return tuple(sorted(settled, key=lambda each: (role_of(each.file.path), address(each))))


def ambiguous(text: str, symbols: Iterable[Symbol]) -> CoveyError:
    options = [address(symbol) for symbol in symbols]
    return CoveyError(
        Code.AMBIGUOUS,
        f"`{text}` may mean {len(options)} definitions: {some(options, 8)}. "
        "Name one in that form, or by its class or module, or give a path",
        options[:100],
    )


def _named(graph: Resolver, names: list[str], place: str) -> list[Symbol]:
    """What is called by the last name, in files that could answer to the one before it."""
    sources = graph.sources
    paths = [each for each in sources.mentioning(names[-1]) if is_within(each, place)]
    for outer in names[-2:-1]:
        paths = [each for each in paths if outer in each or sources.mentions(each, outer)]
    bindings = (each for file in sources.parsed(paths) for each in file.by_name.get(names[-1], ()))
    defining = (
        b for b in bindings if b.kind not in ("import", "impl") and b.key != "<constructor>"
    )
    return list(distinct(map(Symbol.of, defining)))


def _is_at(symbol: Symbol, line: int) -> bool:
    return any(each.token.start_point[0] + 1 == line for each in symbol.bindings)


def _is_minor(symbol: Symbol) -> bool:
    """A local variable, a parameter, or a key of an object literal."""
    hidden = symbol.is_local or symbol.scope.kind == "record" or symbol.key.startswith("<")
    return hidden and symbol.kind in ("variable", "parameter", "field", "constant")


def _obscurity(symbol: Symbol) -> int:
    return 2 if _is_minor(symbol) else symbol.is_local


def _answers_to(symbol: Symbol, names: list[str]) -> bool:
    qualified = symbol.qualified.split(".")
    module = module_parts(symbol.file.path)
    prefixes = (module, module[:-1], list(symbol.scope.namespace))
    return any((prefix + qualified)[-len(names) :] == names for prefix in prefixes)


def _imported(graph: Resolver, names: list[str], place: str) -> list[Symbol]:
    """A name by way of an import, a re-export or a subclass."""
    found: list[Symbol] = []
    if place and (file := graph.sources.facts(place)):
        found += symbols_in(graph.names.dotted(file, len(file.source), names))
    elif len(names) > 1:
        for file in graph.sources.parsed(graph.sources.mentioning(names[-1], "python")[:1]):
            found += symbols_in(resolve_path(graph, names, file))
    if not found and len(names) > 1:
        for holder in _named(graph, names[:-1], place):
            if _answers_to(holder, names[:-1]):
                found += symbols_in(graph.names.walk((holder,), names[-1:], holder.file))
    return [symbol for symbol in found if symbol.name == names[-1]]


def _not_found(
    graph: Resolver, names: list[str], place: str, namesakes: Iterable[Symbol]
) -> CoveyError:
    near = [address(each) for each in namesakes if not _is_minor(each)][:5]
    near = near or _near_names(graph, names[-1], place)
    where = f" in {shown(place)}" if place else ""
    hint = f"; did you mean {some(near)}?" if near else ""
    if files := [path for path in graph.sources.languages if module_parts(path)[-1] == names[-1]]:
        hint = f"; that is the name of a module, {some(files, 3)}"
    return CoveyError(Code.NOT_FOUND, f"nothing defines `{'.'.join(names)}`{where}{hint}", near)


def _near_names(graph: Resolver, name: str, place: str) -> list[str]:
    """A slip spoils one end of a name at most, so the near names share its start or its end."""
    half = max(2, len(name) // 2 - 1)
    ends = [name[:half].lower().encode(), name[-half:].lower().encode()]
    words: Counter[str] = Counter()
    for path in graph.sources.languages:
        text = graph.sources.text(path) if is_within(path, place) else b""
        if any(end in text.lower() for end in ends):
            words.update(word.decode() for word in set(re.findall(rb"\w+", text)))
    spellings = {
        word.lower(): word
        for word, _ in reversed(words.most_common())
        if word != name and any(end in word.lower().encode() for end in ends)
    }
    return [spellings[each] for each in difflib.get_close_matches(name.lower(), spellings, 3, 0.75)]
