"""The `[workspace]` table."""

from typing import Annotated

from msgspec import Meta

from covey_agents.config.section import Count, Section
from covey_protocol.budget import Amount


class WorkspaceSettings(Section, frozen=True):
    allow: list[str] = []
    """Patterns, as in `.gitignore`, of files to let in although they are withheld or ignored."""
    max_files: Count = 200_000
    """A repository with more files and folders than this is refused."""
    max_total_mb: Amount = 2048
    """A repository whose snapshot would be larger than this is refused."""
    max_file_mb: Amount = 32
    """A larger file is withheld."""
    history: Annotated[int, Meta(ge=0)] = 300
    """How many recent commits search can see."""
