"""What every call in a goal inherits from it."""

from msgspec import Struct, field

from covey_protocol.budget import Budget
from covey_protocol.policy import Policy
from covey_protocol.workspace import Workspace


class Attachment(Struct, frozen=True):
    name: str
    media_type: str
    digest: str


class Exchange(Struct, frozen=True):
    """An earlier goal of the same conversation."""

    text: str
    answer: str


class Scope(Struct, frozen=True, omit_defaults=True):
    goal_text: str = ""
    workspace: Workspace | None = None
    model: str | None = None
    """The id of a model profile. Its key is looked up where the model is called."""
    check: str | None = None
    policy: Policy = field(default_factory=Policy)
    budget: Budget = field(default_factory=Budget)
    attachments: list[Attachment] = []
    earlier: list[Exchange] = []
