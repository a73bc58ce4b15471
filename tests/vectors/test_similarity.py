"""Vectors, end to end, with a mock endpoint as the model."""

import asyncio
import os
import time

import psutil
import pytest
from msgspec import structs

from covey import Client
from covey_agents.config.settings import KnowledgeSettings
from covey_bus.registry import FRESH_SECONDS
from covey_protocol.errors import CoveyError
from tests.support.cluster import SecuredMachines
from tests.support.embeddings_server import EmbeddingsServer
from tests.support.model_server import ModelServer
from tests.support.processes import has_ended
from tests.support.stack import COVEY, Home, wait_for, write_files

FILES = {
    "garage.py": 'def park(car):\n    """Put a car away."""\n    return car\n',
    "clinic.py": 'def book(doctor):\n    """See a doctor."""\n    return doctor\n',
    "docs/guide.md": "# Release\n\nWe deploy on Tuesdays.\n",
    **{
        f"util/{name}.py": f"def {name}(x):\n    return x\n"
        for name in ("alpha", "beta", "gamma", "delta")
    },
}
CARDS = 13  # a file and a function for each source, and one section
BURST = 8


@pytest.fixture(scope="module")
def server():
    with EmbeddingsServer() as started:
        yield started


def configure(home, server, *lines):
    settings = [f'embeddings_url = "{server.url}"', 'embeddings_key = "k-1"', *lines]
    (home.path / "config.toml").write_text("\n".join(["[knowledge]", *settings]))


@pytest.fixture(scope="module")
def shared_home(server, tmp_path_factory, _environment):
    home = Home(tmp_path_factory.mktemp("vectors") / "home")
    configure(home, server, f"background_texts = {BURST}", "similarity_wait_ms = 2000")
    yield home
    home.close()


@pytest.fixture
def model(request, monkeypatch):
    """Each test has a model of its own, by which its requests are told apart."""
    monkeypatch.setenv("COVEY_EMBEDDINGS", request.node.name)
    return request.node.name


@pytest.fixture
def home(shared_home, monkeypatch):
    monkeypatch.setenv("COVEY_HOME", str(shared_home.path))
    return shared_home


async def paths(covey, query):
    return [hit["path"] for hit in await covey.call("search", query=query)]


async def eventually(covey, query, expected):
    deadline = time.monotonic() + 60
    while (found := await paths(covey, query))[:1] != expected:
        assert time.monotonic() < deadline, found
        await asyncio.sleep(0.2)


async def test_a_search_starts_a_bounded_fill_and_never_waits_for_it(
    home, server, model, make_repo
):
    async with Client(make_repo(FILES)) as covey:
        server.open.clear()
        try:
            assert await paths(covey, "park") == ["garage.py"]
            await asyncio.to_thread(wait_for, lambda: server.texts(model))
            assert await paths(covey, "automobile") == []
            children = psutil.Process(home.agents("indexer")[0]["pid"]).children()
            assert 19 in [child.nice() for child in children]
        finally:
            server.open.set()
        await eventually(covey, "automobile", ["garage.py"])
        wait_for(lambda: not any(child.is_running() and child.nice() == 19 for child in children))
        rest = await covey.call("embed")
    assert rest == {"embedded": CARDS - BURST, "reused": BURST, "complete": True}
    assert server.keys == {"Bearer k-1"}


async def test_only_what_changed_is_embedded_and_old_code_is_never_found(
    home, server, model, make_repo
):
    repo = make_repo(FILES)
    counts = home("index", "--vectors", "--json", cwd=repo).json["vectors"]
    assert counts["embedded"] + counts["reused"] == CARDS
    async with Client(repo) as covey:
        await eventually(covey, "physician", ["clinic.py"])
        await eventually(covey, "shipping", ["docs/guide.md"])
        moved = "\n\n" + FILES["garage.py"]
        write_files(repo, {"clinic.py": "def book(room):\n    return room\n", "garage.py": moved})
        await covey.refresh()
        assert await paths(covey, "physician") == []
        await eventually(covey, "automobile", ["garage.py"])
        assert (await covey.call("search", query="automobile"))[0]["start_line"] == 3
        assert await covey.call("search", query="automobile", path="util") == []
        await covey.call("embed")
    assert [text[:12] for text in server.texts(model)].count("garage park:") == 1


async def test_models_and_repositories_never_share_vectors(home, model, make_repo, monkeypatch):
    first, second = make_repo(FILES), make_repo({"other.py": "x = 1\n"})
    for name in (model, f"{model}-2"):
        monkeypatch.setenv("COVEY_EMBEDDINGS", name)
        async with Client(first) as covey:
            assert (await covey.call("embed"))["embedded"] == CARDS
            await eventually(covey, "vehicle", ["garage.py"])
    async with Client(second) as covey:
        assert await paths(covey, "vehicle") == []


async def test_memories_are_found_by_meaning(home, model, make_repo):
    async with Client(make_repo(FILES)) as covey:
        kept = await covey.call("memorize", text="The car is red.")
        await covey.call("memorize", text="Ask a doctor first.")
        found = await covey.call("recall", query="automobile")
        assert [each["id"] for each in found] == [kept["id"]]
        await covey.call("forget_memory", id=kept["id"])
        assert await covey.call("recall", query="automobile") == []


def test_a_broken_model_is_told_once_and_tried_once(home, server, make_repo):
    repo, env = make_repo(FILES), {"COVEY_EMBEDDINGS": "broken"}

    def note():
        run = home("search", "park", cwd=repo, env=env)
        assert run.code == 0 and "garage.py" in run.stdout
        return "without vectors" in run.stderr and run.stderr

    assert "404 Not Found" in wait_for(note)
    assert not note() and not note()
    assert [name for name, _ in server.requests].count("broken") == 1
    asked = home("index", "--vectors", cwd=repo, env=env)
    assert asked.code == 1 and "cannot use the embedding model broken" in asked.stderr


async def test_summaries_are_budgeted_cached_and_searchable(home, model, make_repo):
    body = "".join(f"    x += {n}\n" for n in range(5))
    repo = make_repo(FILES | {f"{name}.py": f"def {name}(x):\n{body}" for name in ("f1", "f2")})

    def reply(request):
        return "Handles shipping." if "def f1" in request.text else "Adds numbers."

    with ModelServer(reply) as chat:
        for limit, written, cached in ((1, 1, 0), (9, 1, 1), (9, 0, 2)):
            run = home("index", "--summarize", "--limit", limit, "--json", cwd=repo, env=chat.env)
            counts = run.json["summaries"]
            assert (counts["written"], counts["cached"]) == (written, cached)
    assert len(chat.requests) == 2
    async with Client(repo) as covey:
        deadline = time.monotonic() + 60
        while "f1.py" not in await paths(covey, "deploy"):
            assert time.monotonic() < deadline
            await asyncio.sleep(0.2)


def test_summaries_need_a_model_and_vectors_need_to_be_on(covey, make_repo):
    repo = make_repo({"a.py": "def f(x):\n" + "    x += 1\n" * 5})
    assert covey("index", "--summarize", "--json", cwd=repo).json["error"]["code"] == "no_model"
    assert "vectors are off" in covey("index", "--vectors", cwd=repo).stderr


async def test_two_indexers_two_models_and_a_kill(own_stack, server, model, make_repo):
    configure(own_stack, server, 'prose_embeddings = "prose"', "similarity_wait_ms = 2000")
    async with Client(make_repo(FILES)) as covey:
        own_stack.spawn(*COVEY, "agent", "indexer")
        wait_for(lambda: len(own_stack.agents("indexer")) == 2)
        assert [(await covey.call("embed"))["embedded"] for _ in range(3)] == [CARDS, 0, 0]
        assert len(server.texts("prose")) == 1
        await eventually(covey, "shipping", ["docs/guide.md"])

        indexers = [psutil.Process(card["pid"]) for card in own_stack.agents("indexer")]
        [owner] = [process for process in indexers if process.children()]
        children = owner.children()
        owner.kill()
        wait_for(lambda: all(map(has_ended, children)))
        await eventually(covey, "automobile", ["garage.py"])
        assert (await covey.call("embed"))["embedded"] == 0


async def test_on_a_secured_bus_whose_members_share_no_disk(tmp_path, server, model, make_repo):
    with SecuredMachines(tmp_path / "machines") as machines:
        machines.serve()
        configure(machines.machine("search"), server, "similarity_wait_ms = 2000")
        for name in ("first", "second"):
            configure(machines.machine(name, "indexer"), server)
        indexers = [machines.agent("indexer", name=name) for name in ("first", "second")]
        machines.await_agents(*indexers, *map(machines.agent, ("search", "coordinator")))
        settings = machines.client().settings
        settings = structs.replace(settings, knowledge=KnowledgeSettings(embeddings="the-callers"))
        async with Client(make_repo(FILES), settings=settings) as covey:
            assert (await covey.call("embed"))["embedded"] == CARDS
            await eventually(covey, "automobile", ["garage.py"])
            await covey.call("memorize", text="Ask a doctor first.")
            assert len(await covey.call("recall", query="physician")) == 1
            owner = min(indexers, key=lambda process: process.pid)
            # Either indexer may take a call, so the other has just seen the owner alive.
            await asyncio.sleep(FRESH_SECONDS)
            await asyncio.gather(*(covey.call("similar", query="a", sorts=[]) for _ in range(16)))
            owner.terminate()
            owner.wait()
            assert (await covey.call("embed"))["embedded"] == CARDS
            await eventually(covey, "physician", ["clinic.py"])
    assert server.texts(model) and not server.texts("the-callers")


async def test_search_goes_on_without_qdrant_or_reranker(own_stack, server, model, make_repo):
    configure(own_stack, server, f'qdrant_url = "{server.url}"', f'reranker = "{own_stack.path}"')
    repo = make_repo(FILES)
    runs = [own_stack("search", "return", "--json", cwd=repo) for _ in range(2)]
    assert ["without reranking" in run.stderr for run in runs] == [True, False]
    assert runs[0].json == runs[1].json != []
    async with Client(repo) as covey:
        with pytest.raises(CoveyError, match="cannot use the Qdrant server"):
            await covey.call("embed")
        assert await paths(covey, "park") == ["garage.py"]


@pytest.mark.skipif(
    not os.environ.get("COVEY_TEST_MODELS"), reason="downloads a model: set COVEY_TEST_MODELS=1"
)
async def test_the_default_model(own_stack, make_repo, monkeypatch):
    monkeypatch.delenv("COVEY_EMBEDDINGS")
    async with Client(make_repo(FILES)) as covey:
        assert (await covey.call("embed"))["embedded"] == CARDS
        await eventually(covey, "physician appointment", ["clinic.py"])
