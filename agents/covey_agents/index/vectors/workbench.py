"""What runs in a child process: the models, the collections, and the cutting of cards."""

import atexit
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from covey_agents.config.settings import Settings
from covey_agents.index.vectors import encoders
from covey_agents.index.vectors.cards import Card
from covey_agents.index.vectors.spaces import Space
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

    from covey_agents.index.vectors.stores import Collection, Neighbour

QDRANT_SECONDS = 10


class Workbench:
    """Its imports are lazy: each process uses only a part of it, and its parent none."""

    def __init__(self, settings: Settings, threads: int = 1) -> None:
        self._home, self._knowledge, self._threads = settings.home, settings.knowledge, threads
        self._cards: Iterator[Card] = iter(())
        self._encoder, self._reranker = cache(self._load_encoder), cache(self._load_reranker)
        self._collection = cache(self._open)
        self._query_vector = lru_cache(256)(self._encode_query)

    def deal(self, tree: str, since: str | None, summaries: Mapping[str, str]) -> None:
        """Starts on a tree's cards, or on those of the files that differ from `since`."""
        from covey_agents.index.vectors.deck import cards_of
        from covey_agents.workspace.store import Store

        self._cards = cards_of(Store.at(self._home), tree, since, summaries)

    def count(self) -> int:
        cards = list(self._cards)
        self._cards = iter(cards)
        return len(cards)

    def draw(self, count: int) -> list[Card]:
        return list(islice(self._cards, count))

    def encode(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        with _blaming(f"the embedding model {model}"):
            return self._encoder(model)(texts, False)

    def rerank(self, model: str, query: str, texts: Sequence[str]) -> list[float]:
        with _blaming(f"the reranker {model}"):
            return self._reranker(model)(query, texts)

    def lacking(self, space: Space, cards: Sequence[Card]) -> list[Card]:
        """The cards that have no vector. Those that have one get their present place on it."""
        by_id = {card.id: card for card in cards}
        with self._opened(space) as collection:
            held = collection.payloads(list(by_id))
            moved = [by_id[id] for id, payload in held.items() if payload != by_id[id].payload]
            collection.relabel({card.id: card.payload for card in moved})
        return [card for id, card in by_id.items() if id not in held]

    def keep(self, space: Space, cards: Sequence[Card], vectors: Sequence[list[float]]) -> None:
        from covey_agents.index.vectors.stores import Point

        points = [Point(c.id, vector, c.payload) for c, vector in zip(cards, vectors, strict=True)]
        with self._opened(space) as collection:
            collection.upsert(points)

    def prune(self, space: Space, live: set[int], spare: int) -> None:
        """Drops the vectors that are not `live`, once there are more than `spare` of them."""
        with self._opened(space) as collection:
            if len(stale := collection.ids() - live) > spare:
                collection.delete(sorted(stale))

    def warm(self, space: Space) -> bool:
        """Loads the model, if there is anything to search."""
        with self._opened(space) as collection:
            exists = collection.exists()
        if exists:
            with _blaming(f"the embedding model {space.model}"):
                self._encoder(space.model)
        return exists

    def nearest(self, space: Space, query: str, limit: int, least: float) -> list["Neighbour"]:
        vector = self._query_vector(space.model, query)
        with self._opened(space) as collection:
            return collection.nearest(vector, limit, least)

    def _encode_query(self, model: str, query: str) -> list[float]:
        with _blaming(f"the embedding model {model}"):
            return self._encoder(model)([query], True)[0]

    def _load_encoder(self, model: str) -> encoders.Encoder:
        if url := self._knowledge.embeddings_url:
            return encoders.endpoint_encoder(model, url, self._knowledge.embeddings_key)
        return encoders.local_encoder(model, self._home / "encoders", self._threads)

    def _load_reranker(self, model: str) -> encoders.Reranker:
        return encoders.local_reranker(model, self._home / "encoders", self._threads)

    @contextmanager
    def _opened(self, space: Space) -> Iterator["Collection"]:
        with _blaming("the Qdrant server" if self._knowledge.qdrant_url else "the vector store"):
            yield self._collection(space.collection)

    def _open(self, name: str) -> "Collection":
        from covey_agents.index.vectors import stores

        if self._knowledge.qdrant_url:
            return stores.ServerCollection(self._client, name)
        folder = self._home / "index" / "vectors"
        collection = stores.EdgeCollection(folder / name)
        atexit.register(collection.close)
        stores.drop_unused(folder)
        return collection

    @cached_property
    def _client(self) -> "QdrantClient":
        from qdrant_client import QdrantClient

        url, key = self._knowledge.qdrant_url, self._knowledge.qdrant_key
        return QdrantClient(url, api_key=key, timeout=QDRANT_SECONDS, check_compatibility=False)


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    """These libraries raise anything from `Exception` down, and none of it may fail a search."""
    try:
        yield
    except Exception as error:
        code = error.code if isinstance(error, CoveyError) else Code.PROVIDER_ERROR
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise CoveyError(code, f"cannot use {what}: {cause}") from None
