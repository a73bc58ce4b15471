import msgspec
import pytest

from covey import Client
from covey_agents.config.load import load_settings
from covey_agents.config.settings import Settings
from tests.support.model_server import ModelServer

SHOP = {
    "shop/cart.py": "def total(prices):\n    return sum(prices) - 1\n",
    "shop/tax.py": "RATE = 0.2\n",
}


class Bench:
    """A repository, a scripted model, and goals that are `reason` steps."""

    def __init__(self, repo, model, config):
        self.repo, self.model = repo, model
        table = {"name": model.name, "base_url": model.url} | config.pop("model", {})
        values = msgspec.to_builtins(load_settings(repo)) | config | {"model": table}
        self.settings = msgspec.convert(values, Settings)

    @property
    def requests(self):
        return self.model.requests

    def client(self):
        return Client(self.repo, settings=self.settings)

    async def submit(self, covey, *tasks, args=None, **options):
        steps = [
            {"id": f"s{n}", "capability": "reason", "args": {"task": task, **(args or {})}}
            for n, task in enumerate(tasks or ["Fix the total of the prices."])
        ]
        return await covey.submit(plan={"steps": steps}, **options)

    async def run(self, *tasks, **options):
        async with self.client() as covey:
            return await (await self.submit(covey, *tasks, **options)).result()


@pytest.fixture
def bench(stack, make_repo):
    """`bench(script, files, **tables of config.toml)`."""
    servers = []

    def make(script, files=None, pages=None, **config):
        servers.append(ModelServer(script, pages=pages))
        return Bench(make_repo(SHOP | (files or {})), servers[-1], config)

    yield make
    for server in servers:
        server.close()
