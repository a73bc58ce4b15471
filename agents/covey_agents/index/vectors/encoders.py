"""Embedding models, on this machine or behind an endpoint, and cross-encoders."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from covey_protocol.errors import Code, CoveyError

Encoder = Callable[[Sequence[str], bool], list[list[float]]]
"""Takes texts, and whether they are queries."""
Reranker = Callable[[str, Sequence[str]], list[float]]

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""The first that a model has is used: 8-bit weights are smaller and faster."""
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
ENDPOINT_SECONDS = 60


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def endpoint_encoder(name: str, url: str, key: str | None) -> Encoder:
    import httpx

    headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
    client = httpx.Client(base_url=url, headers=headers, timeout=ENDPOINT_SECONDS)

    def encode(texts: Sequence[str], _: bool) -> list[list[float]]:
        reply = client.post("embeddings", json={"model": name, "input": list(texts)})
        if reply.is_error:
            # Not the body: servers quote the key in it.
            status = f"{reply.status_code} {reply.reason_phrase}"
            raise CoveyError(Code.PROVIDER_ERROR, f"the server answered {status}")
        data = msgspec.json.decode(reply.content, type=_Embeddings).data
        if len(data) != len(texts):
            raise CoveyError(Code.PROVIDER_ERROR, f"{len(data)} vectors for {len(texts)} texts")
        return [each.embedding for each in sorted(data, key=lambda each: each.index)]

    return encode


def local_encoder(name: str, cache: Path, threads: int) -> Encoder:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    options = _options(cache, threads)
    if not _is_listed(name, TextEmbedding.list_supported_models()):
        options["specific_model_path"], weights = _files(name, cache)
        source = ModelSource(hf=name)
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 0, weights)
    model = TextEmbedding(name, **options)

    def encode(texts: Sequence[str], queries: bool) -> list[list[float]]:
        # One at a time: 8-bit models scale by the batch, so a vector would depend on its company.
        embed = model.query_embed if queries else model.passage_embed
        return [vector.tolist() for vector in embed(texts, batch_size=1)]

    return encode


def local_reranker(name: str, cache: Path, threads: int) -> Reranker:
    from fastembed.common.model_description import ModelSource
    from fastembed.rerank.cross_encoder import TextCrossEncoder

    options = _options(cache, threads)
    if not _is_listed(name, TextCrossEncoder.list_supported_models()):
        options["specific_model_path"], weights = _files(name, cache)
        TextCrossEncoder.add_custom_model(name, ModelSource(hf=name), weights)
    model = TextCrossEncoder(name, **options)
    return lambda query, texts: [float(score) for score in model.rerank(query, texts, batch_size=1)]


def folder_of(name: str) -> Path | None:
    return Path(name).expanduser() if name.startswith((os.sep, "~/")) else None


def _options(cache: Path, threads: int) -> dict[str, Any]:
    return {"cache_dir": str(cache), "threads": threads, "enable_cpu_mem_arena": False}


def _is_listed(name: str, models: list[dict[str, Any]]) -> bool:
    return any(model["model"].lower() == name.lower() for model in models)


def _files(name: str, cache: Path) -> tuple[str, str]:
    """A model's folder, and its weights in it."""
    folder = folder_of(name) or _downloaded(name, cache)
    if weights := _weights_in(folder):
        return str(folder), weights
    raise CoveyError(Code.NOT_FOUND, f"found no {WEIGHTS[1]} with a {TOKENIZER[0]}")


def _downloaded(name: str, cache: Path) -> Path:
    """The hub is asked only if the model is not all here."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    kept = try_to_load_from_cache(name, TOKENIZER[0], cache)
    folder = Path(kept).parent if isinstance(kept, str) else cache
    for weights in WEIGHTS:
        if not _weights_in(folder):
            wanted = [weights, *TOKENIZER, "config.json", "special_tokens_map.json"]
            folder = Path(snapshot_download(name, cache_dir=cache, allow_patterns=wanted))
    return folder


def _weights_in(folder: Path) -> str | None:
    if not all((folder / name).is_file() for name in TOKENIZER):
        return None
    return next((name for name in WEIGHTS if (folder / name).is_file()), None)
