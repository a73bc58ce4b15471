"""The `[knowledge]` table: vectors and memory."""

from typing import Annotated

from msgspec import Meta

from covey_agents.config.section import Section, Url
from covey_protocol.budget import Amount


class KnowledgeSettings(Section, frozen=True):
    embeddings: str = "Xenova/all-MiniLM-L6-v2"
    """An ONNX model's name on Hugging Face, a folder that holds one, or `off`."""
    prose_embeddings: str | None = None
    """Another model for docs, summaries and memories."""
    embeddings_url: Url | None = None
    """An OpenAI-compatible server that runs both models, in place of this machine."""
    embeddings_key: str | None = None
    qdrant_url: Url | None = None
    """A Qdrant server, in place of the embedded engine."""
    qdrant_key: str | None = None
    reranker: str | None = None
    """A cross-encoder that orders the best hits again: a name or a folder."""
    background_texts: Annotated[int, Meta(ge=0)] = 1000
    """The most texts of one repository that are embedded unasked in one burst."""
    similarity_wait_ms: Amount = 30
    """How long a search that is otherwise done waits for similarity."""
    lessons: bool = True
    """Remember how each successful goal was met."""
