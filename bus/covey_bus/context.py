"""What a handler can see of its call, and do from inside it."""

import asyncio
import secrets
import threading
from collections import Counter
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any, Literal, TypeVar, cast

import msgspec

from covey_bus import calling
from covey_bus.bus import Bus
from covey_bus.codec import to_json
from covey_bus.shared_values import SharedValues
from covey_bus.slots import Seat
from covey_protocol import keys, subjects
from covey_protocol.calls import denial
from covey_protocol.capability import Capability
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Decision, Note, Progress, Question, Result, Task
from covey_protocol.workspace import Workspace

T = TypeVar("T")

MAX_PROGRESS_CHARACTERS = 16_000


class Context:
    """Add a parameter of this type to a handler to receive one."""

    def __init__(
        self, bus: Bus, task: Task, agent_id: str, seat: Seat, values: SharedValues, inbox: str
    ) -> None:
        self.bus, self.agent_id, self.scope = bus, agent_id, task.scope
        self.goal = task.goal
        """None in a standalone call."""
        self.key = task.key
        self.direct = task.goal is not None and keys.is_root(task.key)
        """The call is a plan's step."""
        self.by_model = task.by_model
        """The call is a model's tool call."""
        self.cancelled = False
        """Set when the call is stopped. A handler that is not async should check it."""
        self.current_tree = task.tree
        self.last_progress: asyncio.Task[None] | None = None
        self._task, self._seat, self._values, self._inbox = task, seat, values, inbox
        self._counts: Counter[str] = Counter()
        self._unlogged_values: dict[str, Any] = {}
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    @property
    def idempotency_key(self) -> str:
        """The same on each redelivery of this call. Pass it to outside services."""
        return f"{self.goal or 'call'}/{self.key}"

    @property
    def workspace(self) -> Workspace:
        if self.scope.workspace is None:
            raise self._needs_repository()
        return self.scope.workspace

    @property
    def tree(self) -> str:
        """The id of the snapshot that the call works on. Assign to it to return a new one."""
        if self.current_tree is None:
            raise self._needs_repository()
        return self.current_tree

    @tree.setter
    def tree(self, tree: str) -> None:
        self.current_tree = tree

    async def call(self, capability: str, /, **args: Any) -> Any:
        """Calls a capability on this call's tree, and takes over the tree that it leaves."""
        result = await self.invoke(capability, args)
        self.current_tree = result.tree or self.current_tree
        return calling.output_of(result)

    async def invoke(
        self,
        capability: str,
        args: dict[str, Any],
        tree: str | None = None,
        by_model: bool = False,
    ) -> Result:
        """Like `call`, but a failure is returned, and this call's tree stays as it is."""
        return await self._invoke(capability, args, tree or self.current_tree, self.goal, by_model)

    async def request(self, capability: str, /, **args: Any) -> Any:
        """A call that is not logged, and so runs again on a replay. For reads."""
        return calling.output_of(await self._invoke(capability, args, self.current_tree, None))

    async def capabilities(self) -> dict[str, Capability]:
        return (await self.bus.registry.directory(max_age=0.02)).available()

    async def record(self, kind: str, produce: Callable[[], Awaitable[T]], as_type: type[T]) -> T:
        """Runs `produce` and logs its value. A replay gets that value without running it."""
        key = self._next_key(kind)
        if self.goal is None:
            return await produce()
        note = await self.bus.log.find(subjects.note(self.goal, self.bus.role, key), Note)
        if note is None:
            fresh = Note(key=key, kind=kind, value=await produce())
            note = await self.bus.log.settle(self.goal, fresh)
        return msgspec.json.decode(to_json(note.value), type=as_type)

    async def update(self, name: str, change: Callable[[T], T], default: T) -> T:
        """Changes a value that the goal's agents share, losing no other's write."""
        if self.goal is None:
            self._unlogged_values[name] = change(self._unlogged_values.get(name, default))
            return cast(T, self._unlogged_values[name])
        operation = self._next_key(f"update-{name}")
        own = self._own(name)
        return cast(T, await self._values.update(self.goal, own, operation, change, default))

    async def shared(self, name: str, default: T) -> T:
        """The latest version of a shared value. A replay may see a later one."""
        value: T = self._unlogged_values.get(name, default)
        return (
            value
            if self.goal is None
            else await self._values.get(self.goal, self._own(name), value)
        )

    async def approve(self, reason: str) -> None:
        """Asks the user about this call, and raises `denied` unless they agree."""
        question = Question(
            key=self._next_key("approve"),
            reason=reason,
            capability=self._task.capability,
            args=self._task.args,
            tree=self.current_tree,
        )
        if not self.scope.policy.patience:
            raise CoveyError(Code.DENIED, f"{reason}, and nobody is there to approve it")
        async with self._seat.vacated():
            decision = await self._ask(question)
        if not decision.granted:
            raise CoveyError.of(denial(question, decision))

    def progress(
        self,
        text: str,
        kind: Literal["status", "text", "thought"] = "status",
        done: int | None = None,
        total: int | None = None,
    ) -> None:
        """Shows the caller how the call is going. Safe from any thread."""
        text = text[:MAX_PROGRESS_CHARACTERS]
        self._relay(Progress(key=self.key, text=text, kind=kind, done=done, total=total))

    def wait(self, awaitable: Awaitable[T]) -> T:
        """Lets a handler that is not async use the methods above: `ctx.wait(ctx.call(...))`."""

        async def run() -> T:
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    async def _invoke(
        self,
        capability: str,
        args: dict[str, Any],
        tree: str | None,
        goal: str | None,
        by_model: bool = False,
    ) -> Result:
        # Named by content, not by order, so that a replay finds it whatever ran first.
        digest = sha256(to_json([capability, args, tree, goal])).hexdigest()[:12]
        key = self._next_key(digest)
        try:
            if key.count("/") > keys.MAX_DEPTH:
                raise CoveyError(Code.TOO_LARGE, f"calls nest more than {keys.MAX_DEPTH} deep")
            task = await calling.task_for(
                self.bus, capability, args, goal=goal, key=key, scope=self.scope, tree=tree
            )
        except CoveyError as error:
            return Result(key=key, error=error.failure)
        task.by_model = by_model
        async with self._seat.vacated():
            if goal is not None:
                return await calling.call_logged(self.bus, goal, task)
            task.key += f"~{secrets.token_hex(4)}"
            return await calling.call_standalone(self.bus, task, self._relay_child, self._ask_child)

    async def _ask(self, question: Question) -> Decision:
        if self.goal is not None:
            return await calling.ask_user(self.bus, self.goal, question)
        return await calling.ask_caller(self.bus, self._inbox, question)

    async def _ask_child(self, question: Question) -> Decision:
        return await self._ask(msgspec.structs.replace(question, key=self._next_key("approve")))

    def _relay_child(self, progress: Progress) -> None:
        self._relay(msgspec.structs.replace(progress, key=self.key))

    def _relay(self, progress: Progress) -> None:
        subject = subjects.progress(self.goal) if self.goal else self._inbox
        sending = self.bus.tell(subject, progress)
        if threading.get_ident() != self._thread:
            asyncio.run_coroutine_threadsafe(sending, self._loop)
        else:
            self.last_progress = self._loop.create_task(sending)

    def _next_key(self, name: str) -> str:
        self._counts[name] += 1
        return f"{self.key}/{name}-{self._counts[name]}"

    def _own(self, name: str) -> str:
        return f"{keys.place_of(self.key).run}:{name}"

    def _needs_repository(self) -> CoveyError:
        return CoveyError(
            Code.INVALID_INPUT, f"{self._task.capability} needs a repository, and none was given"
        )
