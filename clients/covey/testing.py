"""A pytest fixture for plug-ins. Put `pytest_plugins = ["covey.testing"]` in `conftest.py`."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pytest

from covey.client import Client
from covey.local.stack import Stack
from covey_agents.config.load import state_folder
from covey_agents.programs import provide
from covey_bus.agent import Agent, Threads
from covey_bus.calling import output_of
from covey_protocol.facts import Decision, Progress, Question
from covey_protocol.outcome import Outcome

T = TypeVar("T")
Files = Mapping[str, str | bytes]


class Served:
    """An agent on a real bus, beside the built-in ones. It runs in this process, in a thread."""

    def __init__(self, repo: Path, loop: asyncio.AbstractEventLoop) -> None:
        self.repo = repo
        self.approve = True
        """The answer to every request for approval."""
        self.questions: list[Question] = []
        self.progress: list[Progress] = []
        self._loop, self._lifetime = loop, AsyncExitStack()

    def call(self, capability: str, /, **args: Any) -> Any:
        """The output of one call outside a goal. A failure is raised as `CoveyError`."""
        self._wait(self._client.refresh())
        return output_of(self._wait(self._client.invoke(capability, args, self.progress.append)))

    def run(self, steps: Sequence[Mapping[str, Any]], **options: Any) -> Outcome:
        """Runs a plan as a goal. `options` are those of `Client.submit`."""

        async def run() -> Outcome:
            goal = await self._client.submit(plan={"steps": steps}, attended=True, **options)
            return await goal.attend(self._decide)

        return self._wait(run())

    @contextmanager
    def serving(self, agent: Agent) -> Iterator["Served"]:
        try:
            self._wait(self._start(agent))
            yield self
        finally:
            self._wait(self._lifetime.aclose())

    async def _start(self, agent: Agent) -> None:
        client = Client(self.repo, approver=self._decide)
        self._client = await self._lifetime.enter_async_context(client)
        serving = asyncio.create_task(agent.serve(client.bus.connection.address))
        ready = asyncio.create_task(agent.ready.wait())
        await asyncio.wait([serving, ready], return_when=asyncio.FIRST_COMPLETED)
        if serving.done():
            ready.cancel()
            serving.result()
        self._lifetime.push_async_callback(asyncio.wait_for, serving, None)
        self._lifetime.callback(agent.stop)

    async def _decide(self, question: Question) -> Decision:
        self.questions.append(question)
        return Decision(key=question.key, granted=self.approve)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


@pytest.fixture(scope="session")
def covey_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A private stack with none of the user's settings, stopped when the tests end."""
    programs = provide("nats-server", state_folder()).parent
    home = tmp_path_factory.mktemp("covey-home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("COVEY_")]:
            patch.delenv(name)
        patch.setenv("COVEY_HOME", str(home))
        patch.setenv("COVEY_EMBEDDINGS", "off")
        patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{programs}")
        yield home
        Stack(home).stop()


@pytest.fixture
def serve_agent(
    covey_home: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Served]]:
    """`serve_agent(agent, files={path: text})` serves it, with a repository, for one test."""

    def serve(agent: Agent, files: Files | None = None) -> Served:
        repo = tmp_path_factory.mktemp("repo")
        for name, content in (files or {}).items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return lifetime.enter_context(Served(repo, loop).serving(agent))

    with _loop_in_thread() as loop, ExitStack() as lifetime:
        yield serve


@contextmanager
def _loop_in_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(Threads())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
