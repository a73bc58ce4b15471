"""A project's AGENTS.md and CLAUDE.md. A nested one governs its own folder."""

import posixpath
from collections.abc import Iterable
from pathlib import PurePosixPath

from covey_agents.reasoning.sections import Keep, Section
from covey_agents.reasoning.sources import Sources

NAMES = ("AGENTS.md", "CLAUDE.md")
UPFRONT_CHARS = 4000
"""Nested files this short in all are sent at the start, wherever the work turns out to be."""
MAX_UPFRONT_FILES = 20


class Instructions:
    """Gives each file once."""

    def __init__(self, sources: Sources, given: Iterable[str] = ()) -> None:
        self._sources = sources
        self.given = set(given)
        """The folders whose instructions the model has."""

    def at_start(self, paths: Iterable[str]) -> list[Section]:
        sections = self.governing(["", *paths])
        nested = (path for path in self._sources.paths if path.endswith(NAMES))
        folders = sorted({posixpath.dirname(path) for path in nested} - self.given)
        if len(folders) <= MAX_UPFRONT_FILES:
            rest = [section for folder in folders for section in self._read(folder)]
            if sum(len(section.text) for section in rest) <= UPFRONT_CHARS:
                self.given.update(folders)
                return sections + rest
        return sections

    def governing(self, paths: Iterable[str]) -> list[Section]:
        sections = []
        for path in map(PurePosixPath, map(posixpath.normpath, paths)):
            names = () if path.is_absolute() else path.parts
            for folder in ("/".join(names[:depth]) for depth in range(len(names) + 1)):
                if folder not in self.given and (found := self._read(folder)):
                    self.given.add(folder)
                    sections += found
        return sections

    def _read(self, folder: str) -> list[Section]:
        by_text: dict[str, Section] = {}  # one is often a link to the other
        for path in (posixpath.join(folder, name) for name in NAMES):
            if text := "\n".join(self._sources.lines(path) or ()).strip():
                scope = f"for {folder}/" if folder else "of this project"
                title = f"Instructions {scope} ({path})"
                by_text.setdefault(text, Section(title, text, Keep.ALWAYS))
        return list(by_text.values())
