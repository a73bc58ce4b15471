"""Reads a model's Markdown, for any screen. What it says of code is never taken for markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_CHARACTERS = 100_000
MAX_DEPTH = 40
# As emphasis, these would drop out of `pkg/__init__.py` and `2**a + 3**b`.
OPERATORS = re.compile(r"_+|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])")


def parse(text: str) -> list[Token]:
    """HTML stays text, and an image becomes its name. What is too long or deep is one block."""
    if len(text) > MAX_CHARACTERS or not _is_shallow(tokens := _parser.parse(text)):
        return [Token("code_block", "code", 0, content=text)]
    for token in tokens:
        token.children = token.children and list(map(_without_image, token.children))
    return tokens


def _is_shallow(tokens: list[Token]) -> bool:
    return all(token.level < MAX_DEPTH and _is_shallow(token.children or []) for token in tokens)


def _without_image(token: Token) -> Token:
    if token.type != "image":
        return token
    return Token("text", "", 0, content=f"[image: {token.content or token.attrs['src']}]")


def _keep_operator(state: StateInline, silent: bool) -> bool:
    if not (found := OPERATORS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_parser.inline.ruler.before("emphasis", "operator", _keep_operator)
