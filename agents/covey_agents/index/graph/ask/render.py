"""Results as lines of text, and as a Mermaid flowchart."""

import re
from collections.abc import Sequence

from covey_agents.index.graph.ask.edges import Item


def as_line(item: Item, several_targets: bool = False) -> str:
    if item.kind in ("file", "package") and not item.code:
        return item.path + "/" * (item.kind == "package")
    lines = f"{item.start_line}" + (f"-{item.end_line}" if item.end_line > item.start_line else "")
    words = [f"{item.path}:{lines}", "" if item.kind == "file" else item.symbol]
    if item.to:
        words.append(f"({item.edge} {item.to})" if several_targets else f"({item.edge})")
    words += ["(guessed)" * item.guessed, f"| {item.code}"]
    return " ".join(filter(None, words))


def as_mermaid(items: Sequence[Item], roots: Sequence[Item]) -> str:
    """A guessed edge is dotted."""
    ids: dict[tuple[str, str], str] = {}
    homes: dict[str, str] = {}  # an edge names its other end, which is the first of that name
    lines = {"flowchart LR": None}

    def node(symbol: str, path: str) -> str:
        homes.setdefault(symbol, path)
        if (symbol, path) not in ids:
            ids[symbol, path] = f"n{len(ids)}"
            lines[f'  {ids[symbol, path]}["{_escaped(symbol)}"]'] = None
        return ids[symbol, path]

    for item in [*roots, *items]:
        own = node(item.symbol, item.path)
        if name := item.to or item.source:
            other = node(name, homes.get(name, name))
            start, end = (own, other) if item.to else (other, own)
            lines[f"  {start} {'-.->' if item.guessed else '-->'}|{item.edge}| {end}"] = None
    return "\n".join(lines)


def _escaped(label: str) -> str:
    return re.sub(r"[^\w ./()-]", lambda found: f"#{ord(found[0])};", label)
