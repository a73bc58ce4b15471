"""What an agent offers and does, as its author declares it with decorators."""

import os
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar, get_args

from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_bus.handler import Handler
from covey_protocol import keys, subjects
from covey_protocol.capability import Capability, Lane, Route
from covey_protocol.facts import Fact, Task
from covey_protocol.policy import Effect
from covey_protocol.routing import OWNERS

Function = TypeVar("Function", bound=Callable[..., Any])
Background = Callable[[Bus], Coroutine[Any, Any, None]]
Subscriber = Callable[[str, Fact], Awaitable[None]]
Wrapper = Callable[[Task, Context, Callable[[], Awaitable[Any]]], Awaitable[Any]]

DEFAULT_SLOTS: dict[str, int] = {
    "control": 64,
    "query": 64,
    "execute": max(2, os.cpu_count() or 2),
    "generate": 8,
}


class Declaration:
    def __init__(
        self,
        role: str,
        concurrency: int | Mapping[str, int] | None,
        labels: Mapping[str, str] | None,
    ) -> None:
        if not keys.ASCII_NAME.fullmatch(role) or role in subjects.RESERVED_ROLES:
            raise ValueError(
                f"{role!r} cannot be a role: use letters, digits, _ and -, "
                f"and none of {', '.join(subjects.RESERVED_ROLES)}"
            )
        self.role, self.id = role, f"{role}-{secrets.token_hex(3)}"
        self.labels = dict(labels or {})
        self.slots = dict(DEFAULT_SLOTS)
        self.slots |= (
            dict.fromkeys(self.slots, concurrency)
            if isinstance(concurrency, int)
            else concurrency or {}
        )
        self.capabilities: dict[str, Capability] = {}
        self.handlers: dict[str, Handler] = {}
        self._idle_hooks: list[Callable[[], Any]] = []
        self._background: list[Background] = []
        self._subscribers: list[tuple[str, Subscriber]] = []
        self.wrappers: list[Wrapper] = []

    def capability(
        self,
        *,
        effect: Effect,
        name: str | None = None,
        lane: Lane | None = None,
        staged: bool = False,
        delegates: bool = False,
        rebases: bool = False,
        once: bool = False,
        network_argument: str | None = None,
        timeout: float | None = None,
        retries: int = 0,
        tool: bool = True,
        context: bool = False,
        requires: Sequence[str] = (),
        provides: Sequence[str] = (),
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> Callable[[Function], Function]:
        """Offers a function, sync or async. `Route` and `Capability` explain the options."""
        if effect not in get_args(Effect) or lane not in (None, *get_args(Lane)):
            raise ValueError(f"effect is one of {get_args(Effect)}, and lane of {get_args(Lane)}")

        def register(function: Function) -> Function:
            title = name or function.__name__
            if not keys.ASCII_NAME.fullmatch(title):
                raise ValueError(
                    f"{title!r} cannot name a capability: use letters, digits, _ and -"
                )
            if OWNERS.get(title, self.role) != self.role:
                raise ValueError(f"'{title}' is a built-in capability: choose another name")
            self.handlers[title] = handler = Handler(title, function)
            route = Route(
                role=self.role,
                lane=lane or ("execute" if effect == "execute" else "query"),
                effect=effect,
                staged=staged,
                delegates=delegates,
                rebases=rebases,
                once=once,
                network_argument=network_argument,
                timeout=timeout,
                retries=retries,
                texts=handler.text_parameters(),
            )
            self.capabilities[title] = Capability(
                title,
                description or handler.description,
                parameters or handler.parameters,
                route,
                tool,
                context,
                list(requires),
                list(provides),
            )
            return function

        return register

    def on_idle(self, release: Function) -> Function:
        """Runs after a minute without calls: the time to let go of caches."""
        self._idle_hooks.append(release)
        return release

    def around(self, wrapper: Wrapper) -> Wrapper:
        """Runs each call as `await wrapper(task, ctx, proceed)`. The last added is outermost."""
        self.wrappers.append(wrapper)
        return wrapper

    def background(self, job: Background) -> Background:
        """Runs for as long as the agent does, and again if it fails."""
        self._background.append(job)
        return job

    def subscribe(self, pattern: str) -> Callable[[Subscriber], Subscriber]:
        """Gives one agent of this role the goal's id and each new fact whose subject matches."""

        def register(subscriber: Subscriber) -> Subscriber:
            self._subscribers.append((pattern, subscriber))
            return subscriber

        return register
