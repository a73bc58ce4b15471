"""What the executor sends to a warden. The warden imports this only for type checking."""

from typing import NotRequired, TypedDict


class Overlay(TypedDict):
    lower: str
    upper: str
    work: str
    target: str
    """What this folder already holds is laid over `lower`."""
    remove: list[str]
    """Files to take out of the mounted view."""


class Rules(TypedDict):
    """Landlock's view of the disk. Each path stands for all that is below it."""

    abi: int
    read: list[str]
    browse: list[str]
    write: list[str]
    devices: list[str]
    shared_memory: list[str]


class Orders(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    network: bool
    report: int
    """A pipe for the warden's findings. The command gets it as descriptor 3, to say it began."""
    last_descriptor: int
    """The highest that the warden inherited."""
    memory_bytes: int
    processes: int
    file_bytes: int
    overlays: NotRequired[list[Overlay]]
    """Present when `argv` is bubblewrap."""
    rules: NotRequired[Rules]
    """Present when the warden itself is the sandbox."""
