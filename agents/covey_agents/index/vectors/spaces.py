"""Which vectors go together: a collection holds one repository, one sort of text and one model."""

from hashlib import sha256
from typing import Literal, NamedTuple, get_args

from covey_agents.config.knowledge import KnowledgeSettings
from covey_agents.index.vectors.encoders import WEIGHTS, folder_of

FORMAT = 1

Sort = Literal["code", "prose", "memories"]


class Space(NamedTuple):
    collection: str
    model: str


def spaces_of(repo: str, embeddings: str, settings: KnowledgeSettings) -> dict[Sort, Space]:
    spaces = {}
    for sort in get_args(Sort):
        model = (sort != "code" and settings.prose_embeddings) or embeddings
        identity = [repo, model, settings.embeddings_url or _stamps(model)]
        digest = sha256(repr(identity).encode()).hexdigest()[:24]
        spaces[sort] = Space(f"covey{FORMAT}-{sort}-{digest}", model)
    return spaces


def _stamps(model: str) -> list[int]:
    """A folder keeps its name when other weights are put in it."""
    folder = folder_of(model)
    files = [folder / name for name in WEIGHTS] if folder else []
    return [file.stat().st_mtime_ns for file in files if file.is_file()]
