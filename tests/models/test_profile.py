"""From a shell's settings to the endpoints that a goal uses."""

import subprocess
import sys

import msgspec
import pytest

from covey_agents.config.load import load_settings
from covey_agents.config.models import ModelSettings
from covey_agents.models.profile import load_profile, resolve, save_profile
from covey_protocol.errors import CoveyError

KEYS = {"OPENAI_API_KEY": "key-of-openai", "ANTHROPIC_API_KEY": "key-of-anthropic"}
LOCAL = "http://127.0.0.1:8080/v1"


def profile(environ=KEYS, **table):
    return resolve(msgspec.convert(table, ModelSettings), environ)


def main(environ=KEYS, **table):
    return profile(environ, **table).endpoint("reasoning")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    def settings(config="", **variables):
        (tmp_path / "config.toml").write_text(config)
        for name in ("COVEY_MODEL", "COVEY_BASE_URL", "COVEY_API_KEY", "ANTHROPIC_BASE_URL"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"COVEY_HOME": str(tmp_path), **KEYS, **variables}.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return settings


def test_keys_alone_name_no_model(shell):
    assert save_profile(shell()) is None


@pytest.mark.parametrize(
    ("name", "api", "model", "key"),
    [
        ("openai:gpt-5.6", "responses", "gpt-5.6", "key-of-openai"),
        (" Anthropic: claude-x ", "anthropic", "claude-x", "key-of-anthropic"),
        ("ollama:qwen2.5-coder:7b", "chat", "qwen2.5-coder:7b", None),
        ("llama.cpp:any", "chat", "any", None),
    ],
)
def test_a_provider_brings_its_api_and_its_own_key(name, api, model, key):
    endpoint = main(name=name)
    assert (endpoint.api, endpoint.model, endpoint.key) == (api, model, key)


@pytest.mark.parametrize("name", ["qwen2.5-coder:7b", "mistral:7b", "org/model"])
def test_a_bare_name_is_chat_at_the_base_url(name):
    endpoint = main(name=name, base_url=f"{LOCAL}/chat/completions/")
    assert (endpoint.api, endpoint.model, endpoint.url, endpoint.key) == ("chat", name, LOCAL, None)


def test_a_providers_key_goes_only_to_its_address():
    assert main(name="openai:x", base_url=LOCAL).key is None
    paired = main(KEYS | {"OPENAI_BASE_URL": LOCAL}, name="openai:x")
    assert (paired.url, paired.key) == (LOCAL, "key-of-openai")


def test_roles_share_a_key_only_with_the_same_server():
    roles = profile(
        name="big",
        base_url=LOCAL,
        api_key="mine",
        cheap="small",
        strong="anthropic:x",
        fallback={"name": "other", "base_url": "http://127.0.0.1:9/v1"},
    )
    used = {role: roles.endpoint(role) for role in ("planner", "summaries", "strong", "fallback")}
    assert {role: (each.model, each.key) for role, each in used.items()} == {
        "planner": ("big", "mine"),
        "summaries": ("small", "mine"),
        "strong": ("x", "key-of-anthropic"),
        "fallback": ("other", None),
    }


def test_the_files_key_does_not_follow_the_shell_to_another_server(shell):
    config = '[model]\nname = "anthropic:x"\napi_key = "from-the-file"\n'
    for variables, key in [
        ({"COVEY_MODEL": "local", "COVEY_BASE_URL": LOCAL}, None),
        ({"COVEY_BASE_URL": LOCAL}, None),
        ({"COVEY_MODEL": "anthropic:y"}, "from-the-file"),
    ]:
        settings = shell(config, **variables)
        assert load_profile(settings, save_profile(settings)).endpoint("reasoning").key == key


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"name": "antropic:x"}, "did you mean 'anthropic'"),
        ({"name": "gpt-5"}, "COVEY_BASE_URL"),
        ({"name": "openai:"}, "names no model"),
        ({"name": "gemini:x"}, "set GEMINI_API_KEY"),
        ({"name": "x", "base_url": "user:hunter2@localhost:80"}, "must look like"),
        ({"name": "x", "base_url": LOCAL, "api_key": "hunter2\nX: y"}, "no key can hold"),
        ({"name": "x", "base_url": LOCAL, "api_key_env": "UNSET"}, "set UNSET"),
        ({"name": "x", "base_url": LOCAL, "strong": {"tools": "json"}}, "needs a name"),
    ],
)
def test_a_mistake_is_named_without_repeating_secrets(table, words):
    with pytest.raises(CoveyError, match=words) as raised:
        profile(**table)
    assert "hunter2" not in str(raised.value)


def test_the_shells_proxy_is_used_except_for_loopback_and_no_proxy():
    environ = KEYS | {"ALL_PROXY": "proxy.test:3128", "no_proxy": "anthropic.com"}
    assert main(environ, name="openai:x").proxy == "http://proxy.test:3128"
    assert main(environ, name="anthropic:x").proxy is None
    assert main(environ, name="ollama:x").proxy is None


def test_a_saved_profile_is_private_and_its_id_follows_its_content(shell):
    first = shell(COVEY_MODEL="m", COVEY_BASE_URL=LOCAL, COVEY_API_KEY="one")
    saved = save_profile(first)
    assert save_profile(first) == saved
    assert save_profile(shell(COVEY_MODEL="m", COVEY_BASE_URL=LOCAL, COVEY_API_KEY="2")) != saved
    assert {path.stat().st_mode & 0o777 for path in first.home.glob("profiles/*")} == {0o600}
    loaded = load_profile(shell(), saved)
    assert loaded.endpoint("reasoning").key == "one"
    assert "one" not in repr(loaded)


def test_another_machine_uses_its_own_model_or_says_it_has_none(shell):
    assert load_profile(shell(COVEY_MODEL="ollama:own"), "0123").endpoint("planner").model == "own"
    with pytest.raises(CoveyError, match="COVEY_MODEL"):
        load_profile(shell(), "0123")


def test_saving_a_profile_imports_nothing_heavy():
    code = "import sys, covey_agents.models.profile; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "pydantic_ai", "httpx2", "openai"} & set(modules)
