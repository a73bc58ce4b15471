import pytest

from covey import Client
from tests.support.plans import start_toolbox


@pytest.fixture(scope="module")
def toolbox(stack):
    """One toolbox agent on the shared stack."""
    process = start_toolbox(stack)
    yield process
    process.terminate()
    process.wait()


@pytest.fixture
async def bus(toolbox):
    async with Client() as client:
        yield client
