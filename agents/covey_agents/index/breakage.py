"""Whether a change broke a file's syntax."""

import json
import posixpath
import re
import symtable
import tomllib
from collections.abc import Callable

from covey_agents.index.syntax import language_of, syntax_errors
from covey_agents.workspace.text import as_text

MAX_PARSED_BYTES = 1 << 20
DEFINITION = re.compile(rb"[ \t]*(?:def|class|async def) ")

Parser = Callable[[bytes], object]


# Exact parsers. Python's own also sees bad indentation, which the grammar lets pass.
PARSERS: dict[str, Parser] = {
    ".py": lambda data: symtable.symtable(as_text(data), "<edit>", "exec"),
    ".json": lambda data: json.loads(as_text(data)),
    ".toml": lambda data: tomllib.loads(as_text(data)),
}


def new_syntax_error(path: str, before: bytes | None, after: bytes) -> str | None:
    """A file that did not parse before, such as a template, is not this change's fault."""
    if len(after) > MAX_PARSED_BYTES:
        return None
    if path.endswith(".py") and before and _parses_locally(before, after):
        return None
    if parse := PARSERS.get(posixpath.splitext(path)[1]):
        problem = _problem(parse, after)
        if problem is None or not (before and _problem(parse, before)):
            return problem
    language = language_of(path)
    if language is None or not (now := syntax_errors(language, after)):
        return None
    earlier = [problem.message for problem in syntax_errors(language, before or b"")]
    if len(now) <= len(earlier):
        return None
    first = next((problem for problem in now if problem.message not in earlier), now[0])
    return f"line {first.line}: {first.message}"


def _parses_locally(before: bytes, after: bytes) -> bool:
    """Whether the Python definitions around the change parse alone, which spares a long file."""
    old, new = before.split(b"\n"), after.split(b"\n")
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    start = next((n for n in reversed(range(head)) if DEFINITION.match(old[n])), 0)
    depth = len(_indent(old[start]))
    later = (n for n in range(len(old) - tail, len(old)) if DEFINITION.match(old[n]))
    end = next((n for n in later if len(_indent(old[n])) <= depth), len(old))
    # Stand-ins for what surrounds the passage, at the same indentation.
    opening = [b"if 1:"] if depth and start else []
    closing = [_indent(old[end]) + b"def next(): pass"] if end < len(old) else []
    passages = old[start:end], new[start : end + len(new) - len(old)]
    return not any(_problem(PARSERS[".py"], b"\n".join(opening + p + closing)) for p in passages)


def _shared(old: list[bytes], new: list[bytes]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def _problem(parse: Parser, data: bytes) -> str | None:
    try:
        parse(data)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error) or "nested too deeply"
    return None
