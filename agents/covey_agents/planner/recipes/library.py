"""The recipes in force: the user's, the built-in ones and the repository's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from covey_agents.planner.project import Project
from covey_agents.planner.recipes.format import Recipe, phrases_in, read_recipe
from covey_agents.planner.recipes.phrases import Phrase, words_of
from covey_agents.workspace.text import as_text
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.typed import did_you_mean

BUILT_IN = Path(__file__).with_name("builtin")
IN_REPOSITORY = ".covey/recipes"
_COURTESY = re.compile(r"^(?:(?:can|could|would) you )?(?:please,? )?|,? please[.!?]?$", re.I)
SUFFIXES = (".yaml", ".yml")
MAX_FILES, MAX_CHARACTERS = 200, 500_000
"""For all of a repository's recipes together."""


@dataclass(frozen=True)
class Entry:
    name: str
    source: str
    phrases: list[Phrase]
    content: Recipe | Failure

    @property
    def built_in(self) -> bool:
        return self.source.startswith("built-in ")

    @property
    def recipe(self) -> Recipe:
        if isinstance(self.content, Failure):
            raise CoveyError.of(self.content)
        return self.content


class Library:
    def __init__(self, user_folder: Path, project: Project) -> None:
        # In order of trust: a repository cannot replace a recipe that others call by name.
        self._entries = [*_in_folder(user_folder), *_in_folder(BUILT_IN), *_in_project(project)]

    @property
    def faults(self) -> list[Failure]:
        return [entry.content for entry in self._entries if isinstance(entry.content, Failure)]

    def named(self, name: str) -> Entry:
        for entry in self._entries:
            if entry.name == name.casefold():
                return entry
        hint = did_you_mean(name, [entry.name for entry in self._entries])
        raise CoveyError(Code.INVALID_CONFIG, f"there is no recipe '{name}'{hint}")

    def matching(self, goal: str) -> list[tuple[Entry, dict[str, str]]]:
        """Each recipe that has a phrase for the goal, with its variables, the closest first."""
        words = words_of(goal := _COURTESY.sub("", goal))
        found = [
            (match, entry)
            for entry in self._entries
            for phrase in entry.phrases
            if (match := phrase.match(goal, words))
        ]
        found.sort(key=lambda pair: -pair[0].literals)
        return [(entry, match.values) for match, entry in found]


def _in_folder(folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.glob("*"), key=lambda path: path.stem):
        if path.suffix.lower() in SUFFIXES and path.is_file():
            source = f"built-in {path.name}" if folder == BUILT_IN else shown(str(path))
            yield _entry(path.name, source, as_text(path.read_bytes()))


def _in_project(project: Project) -> Iterator[Entry]:
    names = [name for name in project.names_in(IN_REPOSITORY) if name.lower().endswith(SUFFIXES)]
    texts = {name: project.text(f"{IN_REPOSITORY}/{name}") for name in names[:MAX_FILES]}
    if len(names) > MAX_FILES or sum(map(len, texts.values())) > MAX_CHARACTERS:
        limits = f"{MAX_FILES} files or {MAX_CHARACTERS:,} characters"
        yield Entry("", "", [], Failure(Code.TOO_LARGE, f"{IN_REPOSITORY} has over {limits}"))
        return
    for name, text in texts.items():
        yield _entry(name, shown(f"{IN_REPOSITORY}/{name}"), text)


@lru_cache(maxsize=2 * MAX_FILES)
def _entry(file_name: str, source: str, text: str) -> Entry:
    name, phrases = shown(file_name).rpartition(".")[0].casefold(), []
    try:
        phrases = phrases_in(text, source)
        return Entry(name, source, phrases, read_recipe(text, source))
    except CoveyError as error:
        return Entry(name, source, phrases, error.failure)
