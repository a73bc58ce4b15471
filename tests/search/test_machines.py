"""An index travels over the bus to a search agent that shares no disk with the indexer."""

from tests.search.shop import SHOP
from tests.support.cluster import Machines


async def test_a_search_agent_loads_the_index_without_an_indexer(tmp_path, make_repo):
    with Machines(tmp_path / "machines") as machines:
        machines.serve()
        indexer = machines.agent("indexer")
        machines.await_agents(indexer, machines.agent("search"))
        async with machines.client(make_repo(SHOP)) as covey:
            assert (await covey.call("index"))["read"] == len(SHOP)
            indexer.terminate()
            indexer.wait()
            hits = await covey.call("search", query="verify_password")
    assert hits[0]["path"] == "shop/passwords.py"
