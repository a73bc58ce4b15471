"""An editor's prompt as the text of a goal."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from covey.acp.content import fenced
from covey_protocol.errors import Code, CoveyError


def text_of(blocks: Iterable[object], root: Path) -> str:
    """A mention stays in its sentence, as a path. What the editor attached to it comes after."""
    words, attached = "", []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words = _joined(words, block.text)
            case schema.ResourceContentBlock():
                words = _joined(words, _name_of(block.uri, root))
            case schema.EmbeddedResourceContentBlock(resource=resource):
                words = _joined(words, name := _name_of(resource.uri, root))
                if isinstance(resource, schema.TextResourceContents):
                    attached.append(f"{name}, as the editor has it:\n{fenced(resource.text)}")
            case _:
                raise CoveyError(Code.INVALID_INPUT, "a prompt can hold text and files only")
    return "\n\n".join([words, *attached])


def _joined(before: str, after: str) -> str:
    run_together = re.fullmatch(r"\S\w", before[-1:] + after[:1])
    return f"{before} {after}" if run_together else before + after


def _name_of(uri: str, root: Path) -> str:
    if not uri.startswith("file:///"):
        return uri
    parts = urlsplit(uri)
    path = Path(unquote(parts.path))
    # The root is a real path, and the editor may have come to it through a link.
    real = path.parent.resolve() / path.name
    name = str(real.relative_to(root) if real.is_relative_to(root) else path)
    return f"{name}#{parts.fragment}" if parts.fragment else name
