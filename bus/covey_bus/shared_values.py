"""Values that a goal's agents share. Each version is a write-once fact.

KV's compare-and-set let several writers win on three replicas; a first write never did.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import msgspec

from covey_bus.codec import to_json
from covey_bus.log import Log
from covey_protocol import keys, subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Value

REMEMBERED_VALUES = 256


@dataclass
class _History:
    latest: Value | None = None
    by_operation: dict[str, Value] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def next_version(self) -> int:
        return self.latest.version + 1 if self.latest else 0

    def add(self, value: Value) -> None:
        self.latest = self.by_operation[value.operation] = value


class SharedValues:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._histories: OrderedDict[tuple[str, str], _History] = OrderedDict()

    async def get(self, goal: str, name: str, default: Any) -> Any:
        history = self._history(goal, name)
        async with history.lock:
            await self._catch_up(goal, name, history)
            return _copy(history.latest, default)

    async def update(
        self, goal: str, name: str, operation: str, change: Callable[[Any], Any], default: Any
    ) -> Any:
        """An operation takes effect once, however often it is replayed."""
        history = self._history(goal, name)
        async with history.lock:
            while True:
                await self._catch_up(goal, name, history)
                if operation in history.by_operation:
                    return _copy(history.by_operation[operation], default)
                changed = msgspec.json.decode(to_json(change(_copy(history.latest, default))))
                value = Value(
                    name=name, version=history.next_version, operation=operation, value=changed
                )
                if await self._log.write(goal, value):
                    history.add(value)
                    return _copy(value, default)

    async def _catch_up(self, goal: str, name: str, history: _History) -> None:
        while value := await self._log.find(
            subjects.value(goal, name, history.next_version), Value
        ):
            history.add(value)

    def _history(self, goal: str, name: str) -> _History:
        if not keys.NAME.fullmatch(name.partition(":")[2]):
            raise CoveyError(Code.INVALID_INPUT, "a shared value's name is letters, digits, _ or -")
        history = self._histories.setdefault((goal, name), _History())
        self._histories.move_to_end((goal, name))
        if len(self._histories) > REMEMBERED_VALUES:
            self._histories.popitem(last=False)
        return history


def _copy(value: Value | None, default: Any) -> Any:
    if value is None:
        return deepcopy(default)
    kind = type(default) if isinstance(default, msgspec.Struct) else Any
    return msgspec.json.decode(to_json(value.value), type=kind)
