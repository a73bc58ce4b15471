"""Text and changes, in the forms that an editor draws."""

import re
from pathlib import Path

from acp import schema

from covey_agents.workspace.hunks import FilePatch, file_patches
from covey_agents.workspace.store import LINK, Entry, Store
from covey_agents.workspace.wording import shown

MAX_FILE_BYTES = 1 << 20
MAX_DIFFS_BYTES = 8 << 20

Content = schema.ContentToolCallContent | schema.FileEditToolCallContent


def fenced(text: str, language: str = "") -> str:
    """Editors render Markdown, and nothing in `text` can leave this block."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def block(text: str, language: str = "") -> Content:
    return schema.ContentToolCallContent(
        content=schema.TextContentBlock(text=fenced(text, language))
    )


def diffs(store: Store, root: Path, before: str, after: str) -> list[Content]:
    """Every change is there: as a diff if it can be one, or else as a line of words."""
    drawn: list[Content] = []
    told, room = [], MAX_DIFFS_BYTES
    for file in file_patches(store, before, after):
        sides = [side for side in (file.old, file.new) if side]
        is_text = file.hunks and not file.binary and all(side.mode != LINK for side in sides)
        size = sum(store.size(side.id) for side in sides) if is_text else 0
        if not is_text or size > min(room, 2 * MAX_FILE_BYTES):
            told.append(_in_words(file))
            continue
        room -= size
        drawn.append(
            schema.FileEditToolCallContent(
                path=shown(str(root / file.path)),
                old_text=_text(store, file.old) if file.old else None,
                new_text=_text(store, file.new) if file.new else "",
            )
        )
        if not file.new or len({side.mode for side in sides}) > 1:
            told.append(_in_words(file))
    return [*drawn, block("\n".join(told))] if told else drawn


def _text(store: Store, entry: Entry) -> str:
    return store.blob(entry.id).decode(errors="replace")


def _in_words(file: FilePatch) -> str:
    source = f" from {file.source}" if file.source else ""
    link = " (a link)" if file.new and file.new.mode == LINK else ""
    old, new = file.old, file.new
    mode = f" (mode {old.mode:o} to {new.mode:o})" if old and new and old.mode != new.mode else ""
    return shown(f"{file.path}: {file.status}{source}{link}{mode}")
