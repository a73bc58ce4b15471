"""Markdown as a tree of plain elements. It can hold no script, style, image or raw HTML."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

MAX_CHARACTERS = 100_000
MAX_DEPTH = 40
LINKABLE = ("http://", "https://")

_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class Element(Struct, frozen=True, omit_defaults=True):
    tag: str
    children: "list[Element | str]"
    href: str | None = None
    start: int | None = None


def parse(text: str) -> list[Element | str]:
    if len(text) <= MAX_CHARACTERS:
        tokens = _parser.parse(text)
        if _is_shallow(tokens):
            return _children(SyntaxTreeNode(tokens))
    return [Element("pre", [text])]


def _is_shallow(tokens: list[Token]) -> bool:
    return all(token.level < MAX_DEPTH and _is_shallow(token.children or []) for token in tokens)


def _children(node: SyntaxTreeNode) -> list[Element | str]:
    return [part for child in node.children for part in _parts(child)]


def _parts(node: SyntaxTreeNode) -> list[Element | str]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak":
            return ["\n"]
        case "code_inline":
            return [Element("code", [node.content])]
        case "fence" | "code_block":
            return [Element("pre", [node.content])]
        case "image":
            return [f"[image: {node.content or node.attrs['src']}]"]
        case "link" if (href := str(node.attrs["href"])).lower().startswith(LINKABLE):
            return [Element("a", _children(node), href=href)]
        case "link" | "inline":
            return _children(node)
    if node.hidden:
        return _children(node)
    start = node.attrs.get("start")
    return [Element(node.tag, _children(node), start=None if start is None else int(start))]
