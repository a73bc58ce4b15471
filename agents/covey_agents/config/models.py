"""The `[model]` table."""

from covey_agents.config.section import Section


class ModelSettings(Section, frozen=True):
    name: str | None = None
    base_url: str | None = None
    api_key: str | None = None
