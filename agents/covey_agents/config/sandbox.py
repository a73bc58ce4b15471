"""The `[sandbox]` table."""

from covey_agents.config.section import Section


class SandboxSettings(Section, frozen=True):
    timeout: float = 600
