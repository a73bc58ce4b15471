"""Markdown as a tree of plain elements. It can hold no script, style, image or raw HTML."""

from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

from covey import markdown

LINKABLE = ("http://", "https://")


class Element(Struct, frozen=True, omit_defaults=True):
    tag: str
    children: "list[Element | str]"
    href: str | None = None
    start: int | None = None


Prose = list[Element | str]


def prose_of(text: str) -> Prose:
    return _children(SyntaxTreeNode(markdown.parse(text)))


def _children(node: SyntaxTreeNode) -> Prose:
    return [part for child in node.children for part in _parts(child)]


def _parts(node: SyntaxTreeNode) -> Prose:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak":
            return ["\n"]
        case "code_inline":
            return [Element("code", [node.content])]
        case "fence" | "code_block":
            return [Element("pre", [node.content])]
        case "link" if (href := str(node.attrs["href"])).lower().startswith(LINKABLE):
            return [Element("a", _children(node), href=href)]
        case "link" | "inline":
            return _children(node)
    if node.hidden:
        return _children(node)
    start = node.attrs.get("start")
    return [Element(node.tag, _children(node), start=None if start is None else int(start))]
