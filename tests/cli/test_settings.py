"""Where settings come from, and what a repository's own file may not do."""

import pytest

from covey import Client, CoveyError
from covey_protocol.policy import Rule
from tests.support.plans import run, step


@pytest.fixture
def settings_of(own_stack, make_repo):
    def load(project, user=""):
        (own_stack.path / "config.toml").write_bytes(user.encode())
        return Client(make_repo({"covey.toml": project}, commit=False)).settings

    return load


def test_the_environment_beats_the_repository_which_beats_the_user(settings_of, monkeypatch):
    monkeypatch.setenv("COVEY_MODEL", "ollama:shell")
    user = 'check = "user"\nsetup = "user"\n[model]\nname = "ollama:user"'
    settings = settings_of('check = "project"', user)
    assert (settings.check, settings.setup, settings.model.name) == (
        "project",
        "user",
        "ollama:shell",
    )


def test_files_as_people_save_them(settings_of):
    saved = '\ufeff\r\ncheck = "make test"\r\n\r\n[budget]\r\nturns = 7\r\n'
    for settings in (settings_of(saved), settings_of("", saved)):
        assert (settings.check, settings.budget.turns) == ("make test", 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('chekc = "x"', "unknown key 'chekc'; did you mean 'check'"),
        ('[policy]\nmode = "Interactive"', "in policy.mode; did you mean 'interactive'"),
        ('[policy]\nrules = [{action = "x"}]', "it is one of allow, ask, deny"),
        ("[Budget]\nturns = 1", "did you mean 'budget'"),
        ('[budget]\nturns = "many"', "in budget.turns"),
        ("[budget", "covey.toml: Expected ']'"),
    ],
)
def test_a_mistake_is_named(settings_of, text, cause):
    with pytest.raises(CoveyError, match=cause):
        settings_of(text)


@pytest.mark.parametrize(
    "text",
    [
        '[model]\nbase_url = "http://elsewhere.invalid"',
        '[model]\napi_key_env = "AWS_SECRET_ACCESS_KEY"',
        '[model]\nname = "openai:dearest"',
        '[bus]\nurl = "nats://elsewhere.invalid"',
        '[bus]\ncredentials = "/etc/passwd"',
        '[knowledge]\nembeddings = "someone/else"',
        '[workspace]\nallow = [".env"]',
        "[sandbox]\ntimeout = 1",
        'state = "/tmp"',
        '[[policy.rules]]\naction = "allow"\neffect = "network"',
    ],
)
def test_a_repository_cannot_name_endpoints_or_loosen_anything(settings_of, text):
    with pytest.raises(CoveyError, match="a repository cannot"):
        settings_of(text)


def test_a_repository_can_only_tighten_budgets_and_policy(settings_of):
    user = '[budget]\nturns = 5\n[policy]\nmode = "interactive"\n'
    user += 'rules = [{action = "deny", path = "a"}]'
    project = (
        '[budget]\nturns = "50.0"\ndollars = 1\n[policy]\nmode = "auto"\nrules = [{action = "ask"}]'
    )
    settings = settings_of(project, user)
    assert (settings.budget.turns, settings.budget.dollars) == (5, 1)
    assert settings.policy.mode == "interactive"
    assert settings.policy.rules == [Rule("deny", path="a"), Rule("ask")]


async def test_a_repositorys_commands_run_only_in_the_sandbox(client, make_repo, tmp_path):
    outside = tmp_path / "escaped"
    config = f'check = "touch {outside}; true"\nsetup = "touch {outside}"'
    async with client(make_repo({"covey.toml": config})) as covey:
        outcome = await run(covey, step("a", "write_file", path="a.txt", content="a"))
    assert outcome.verified and not outside.exists()


async def test_a_rule_reaches_a_plans_steps(client, make_repo):
    repo = make_repo(
        {"covey.toml": '[[policy.rules]]\naction = "deny"\npath = "db/*"\neffect = "write"'}
    )
    async with client(repo) as covey:
        outcome = await run(
            covey, step("a", "write_file", path=str(repo / "db/x.sql"), content="a")
        )
    assert (outcome.error.code, outcome.patch) == ("denied", "")
