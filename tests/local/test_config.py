"""The user's own `config.toml`."""

import pytest

from covey_agents.config.load import load_settings
from tests.support.trees import refused


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('state = "/elsewhere"', "only COVEY_HOME"),
        ("bus.idle_seconds = -1", "bus.idle_seconds"),
        ("bus.archive_after = nan", "bus.archive_after"),
        ("sandbox.timeout = inf", "sandbox.timeout"),
        ("check = " + "[" * 5000, "recursion"),
        ("budget.turns = " + "1" * 5000, "digits"),
    ],
    ids=lambda text: text[:20],
)
def test_a_value_that_cannot_work_is_refused(tmp_path, monkeypatch, text, cause):
    monkeypatch.setenv("COVEY_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(text)
    with refused("invalid_config", cause):
        load_settings()


def test_its_credentials_are_not_looked_for_in_a_repository(tmp_path, monkeypatch, make_repo):
    monkeypatch.setenv("COVEY_HOME", str(tmp_path))
    monkeypatch.chdir(repo := make_repo({"bus.json": "{}"}))
    (tmp_path / "config.toml").write_text('bus.credentials = "bus.json"')
    assert load_settings(repo).bus.credentials == str(tmp_path / "bus.json")
