"""The `[workspace]` table."""

from covey_agents.config.section import Section


class WorkspaceSettings(Section, frozen=True):
    allow: list[str] = []
    """Patterns of files to let in although they look like secrets."""
