import pytest


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("covey_agents.models.gateway.PAUSES", (0,) * 5)
