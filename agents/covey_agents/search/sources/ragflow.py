"""RAGFlow's retrieval API."""

from msgspec import Struct

from covey_agents.config.sources import RagflowSettings
from covey_agents.search.sources.service import Service
from covey_protocol.errors import Code

KEY_REFUSED = (109, 401)


class Chunk(Struct):
    content: str
    similarity: float = 0
    document_keyword: str = ""
    """The file's name."""


class _Data(Struct):
    chunks: list[Chunk] = []


class _Reply(Struct):
    code: int
    message: str | None = None
    data: _Data | bool | None = None


async def retrieve(
    settings: RagflowSettings, question: str, limit: int, seconds: float
) -> list[Chunk]:
    headers = {"Authorization": f"Bearer {settings.key}"}
    service = Service("RAGFlow", settings.url, settings.key, headers)
    # `page_size` limits the results. `top_k` would limit the candidates.
    body = {"question": question, "dataset_ids": settings.datasets, "page_size": limit}
    sent = await service.send("POST", f"{service.url}/api/v1/retrieval", seconds, json=body)
    reply = service.decoded(sent, _Reply)
    # A failure comes with HTTP's 200.
    if reply.code:
        code = Code.PROVIDER_AUTH if reply.code in KEY_REFUSED else Code.PROVIDER_ERROR
        raise service.failure(f"failed with code {reply.code}", reply.message or "", code)
    chunks = reply.data.chunks if isinstance(reply.data, _Data) else []
    return sorted(chunks, key=lambda chunk: -chunk.similarity)
