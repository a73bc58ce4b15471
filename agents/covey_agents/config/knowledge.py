"""The `[knowledge]` table: vectors and memory."""

from covey_agents.config.section import Section


class KnowledgeSettings(Section, frozen=True):
    embeddings: str = "Xenova/all-MiniLM-L6-v2"
