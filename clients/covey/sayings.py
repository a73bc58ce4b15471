"""What each step of a goal is saying now: progress that the log does not hold."""

from msgspec import Struct, structs

from covey_protocol import keys
from covey_protocol.facts import Fact, Progress

KEPT_CHARACTERS = 20_000


class Saying(Struct, frozen=True):
    kind: str
    """As for `Progress`: a model's `text` or `thought` so far, or the latest `status`."""
    text: str
    is_over: bool = False
    """The step has logged something since."""


class Sayings(dict[str, Saying]):
    """By `node_id`."""

    def hear(self, message: Fact | Progress) -> None:
        if not (key := getattr(message, "key", None)):
            return
        before = self.get(node := node_id(key))
        if not isinstance(message, Progress):
            if before:
                self[node] = structs.replace(before, is_over=True)
        elif message.kind == "status":
            self[node] = Saying("status", status_line(message))
        else:
            so_far = (
                before.text if before and before.kind == message.kind and not before.is_over else ""
            )
            self[node] = Saying(message.kind, (so_far + message.text)[-KEPT_CHARACTERS:])


def node_id(key: str) -> str:
    """`revision:step`, for any call in that step."""
    place = keys.place_of(key)
    return f"{place.revision}:{place.step}"


def status_line(progress: Progress) -> str:
    count = f" {progress.done or 0}/{progress.total}" if progress.total else ""
    return progress.text + count
