"""What a goal carries about the user's repository, beside the id of its tree."""

from msgspec import Struct


class Workspace(Struct, frozen=True, omit_defaults=True):
    root: str
    """The repository's absolute path on the machine that took the snapshot."""
    repo: str
    """A stable id for per-repository state, safe in a file name, subject or KV key."""
    machine: str
    """The machine on which `root` and `products` exist."""
    base: str = ""
    """The snapshot of the user's files: what `products` were built from."""
    env: dict[str, str] = {}
    """The allow-listed part of the submitting shell's environment."""
    withheld: list[str] = []
    """Paths kept out of the snapshot: secrets and oversized files. A folder ends in `/`."""
    products: list[str] = []
    """Ignored build products, such as `.venv/`, that commands may use."""
    setup: str | None = None
    """The command that makes those products on a machine that lacks them."""
    history: str | None = None
    """A tree that holds the recent commits as text, for search."""
    embeddings: str | None = None
    """The embedding model; absent when vectors are off."""
    excludes: dict[str, str] = {}
    """Git's ignore rules from outside the tree, by the folder of the repository that has them."""
    memories: str | None = None
    """The id that its memories are kept under, where that is not `repo`: it was moved or cloned."""
