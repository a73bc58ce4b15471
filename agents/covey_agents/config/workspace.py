"""The `[workspace]` table."""

from typing import Annotated

from msgspec import Meta

from covey_agents.config.section import Section


class WorkspaceSettings(Section, frozen=True):
    allow: list[str] = []
    """Patterns, as in `.gitignore`, of files to let in although they are withheld or ignored."""
    max_files: Annotated[int, Meta(gt=0)] = 200_000
    """A repository with more files and folders than this is refused."""
    max_total_mb: Annotated[float, Meta(gt=0)] = 2048
    """A repository whose snapshot would be larger than this is refused."""
    max_file_mb: Annotated[float, Meta(gt=0)] = 32
    """A larger file is withheld."""
    history: Annotated[int, Meta(ge=0)] = 300
    """How many recent commits search can see."""
