"""Whether a change broke a file's syntax."""

import json
import posixpath
import symtable
import tomllib
from collections.abc import Callable

from covey_agents.index.syntax import language_of, syntax_errors
from covey_agents.workspace.text import Encoding

MAX_PARSED_BYTES = 1 << 20

Parser = Callable[[bytes], object]


def _text(data: bytes) -> str:
    return Encoding.of(data).decode(data, "replace")


# Exact parsers. Python's own also sees bad indentation, which the grammar lets pass.
PARSERS: dict[str, Parser] = {
    ".py": lambda data: symtable.symtable(_text(data), "<edit>", "exec"),
    ".json": lambda data: json.loads(_text(data)),
    ".toml": lambda data: tomllib.loads(_text(data)),
}


def new_syntax_error(path: str, before: bytes | None, after: bytes) -> str | None:
    """A file that did not parse before, such as a template, is not this change's fault."""
    if len(after) > MAX_PARSED_BYTES:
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


def _problem(parse: Parser, data: bytes) -> str | None:
    try:
        parse(data)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error) or "nested too deeply"
    return None
