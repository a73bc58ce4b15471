import pytest

from covey import Client
from tests.support.model_server import ModelServer


@pytest.fixture
def run(stack, monkeypatch):
    """Runs a goal, with a scripted model if one is given. Its requests are in `run.requests`."""

    async def run(repo, goal, script=None, **options):
        with ModelServer(script or ()) as model, monkeypatch.context() as patch:
            for name, value in model.env.items() if script is not None else ():
                patch.setenv(name, value)
            run.requests = model.requests
            async with Client(repo) as client:
                return await (await client.submit(goal, **options)).result()

    return run
