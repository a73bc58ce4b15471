"""A shell's model settings, resolved and kept on this machine, so that a goal carries only an id.

The CLI imports this on every command: it needs nothing beyond msgspec.
"""

import os
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from covey_agents.config.models import ModelChoice, ModelSettings
from covey_agents.config.providers import COMPATIBLE, PROVIDERS, Api, split_name
from covey_agents.config.settings import Settings
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

HOW_TO_CONFIGURE = (
    "set COVEY_MODEL to provider:name (openai, anthropic, gemini, ollama, llamacpp, vllm, "
    "lmstudio), or to a model's name with COVEY_BASE_URL for any OpenAI-compatible server"
)
NO_MODEL = f"no model is configured: {HOW_TO_CONFIGURE}"

MAIN = "reasoning"
OTHER_ROLES = ("planner", "summaries", "cheap", "strong", "fallback")
KEEP_SECONDS = 30 * 86400


class Endpoint(Struct, frozen=True):
    """One model on one server."""

    provider: str
    api: Api
    model: str
    url: str
    options: ModelChoice
    key: str | None = None
    proxy: str | None = None
    certificates: str | None = None

    def __repr__(self) -> str:
        """Its label in logs and messages, without the key."""
        return self.model if self.provider == COMPATIBLE else f"{self.provider}:{self.model}"


class Profile(Struct, frozen=True):
    roles: dict[str, Endpoint]

    def endpoint(self, role: str) -> Endpoint:
        if role == "summaries" and role not in self.roles:
            role = "cheap"
        return self.roles.get(role, self.roles[MAIN])

    def fallback_for(self, endpoint: Endpoint) -> Endpoint:
        return self.roles.get("fallback", endpoint)

    def stronger_than(self, role: str) -> str | None:
        """The next role up that has another model."""
        endpoint = self.endpoint(role)
        above = {"cheap": (MAIN, "strong"), "strong": ()}.get(role, ("strong",))
        return next((each for each in above if self.roles.get(each, endpoint) != endpoint), None)


def resolve(settings: ModelSettings, environ: Mapping[str, str]) -> Profile | None:
    if not (settings.name or "").strip():
        return None
    own = ModelChoice(**{key: getattr(settings, key) for key in ModelChoice.__struct_fields__})
    roles = {MAIN: _endpoint(own, environ)}
    for role in OTHER_ROLES:
        if choice := getattr(settings, role):
            choice = ModelChoice(name=choice) if isinstance(choice, str) else choice
            if not choice.name:
                raise CoveyError(Code.INVALID_CONFIG, f"[model.{role}] needs a name")
            roles[role] = _endpoint(_beside(own, choice), environ)
    return Profile(roles)


def save_profile(settings: Settings) -> str | None:
    """The id under which agents on this machine find this shell's models; None without a model."""
    profile = resolve(settings.model, os.environ)
    if profile is None:
        return None
    folder, content = _folder(settings), msgspec.json.encode(profile)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.glob("*.json"):
        with suppress(FileNotFoundError):  # another command expired it first
            if path.read_bytes() == content:
                os.utime(path)
                return path.stem
            if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                path.unlink()
    # Random, as a hash of the content would let a reader of the bus test guesses at the key.
    path = folder / f"{secrets.token_hex(12)}.json"
    partial = path.with_suffix(".partial")
    partial.touch(mode=0o600)
    partial.write_bytes(content)
    partial.rename(path)
    return path.stem


def load_profile(settings: Settings, profile_id: str | None) -> Profile:
    """The profile that a goal names, or this process's own if it was saved on another machine."""
    if profile_id is None:
        raise CoveyError(Code.NO_MODEL, NO_MODEL)
    path = _folder(settings) / f"{profile_id}.json"
    if profile_id.isalnum() and path.is_file():
        try:
            return msgspec.json.decode(path.read_bytes(), type=Profile)
        except msgspec.DecodeError:
            raise CoveyError(Code.CORRUPT, f"{path} is damaged: submit the goal again") from None
    if own := resolve(settings.model, os.environ):
        return own
    raise CoveyError(Code.NO_MODEL, f"the reasoning agent has no model: there, {HOW_TO_CONFIGURE}")


def _folder(settings: Settings) -> Path:
    return settings.home / "profiles"


def _beside(main: ModelChoice, choice: ModelChoice) -> ModelChoice:
    """A role that names no server shares the main model's, if their provider is the same."""
    if choice.base_url or split_name(choice.name or "")[0] != split_name(main.name or "")[0]:
        return choice
    keyed = choice if choice.api_key or choice.api_key_env else main
    return msgspec.structs.replace(
        choice, base_url=main.base_url, api_key=keyed.api_key, api_key_env=keyed.api_key_env
    )


def _endpoint(choice: ModelChoice, environ: Mapping[str, str]) -> Endpoint:
    name = choice.name or ""
    provider, model = split_name(name)
    known = PROVIDERS.get(provider)
    if not model or not model.isprintable():
        raise CoveyError(Code.INVALID_CONFIG, f"{name!r} names no model: {HOW_TO_CONFIGURE}")
    if known is None and not choice.base_url:
        hint = did_you_mean(name.partition(":")[0], PROVIDERS) or f": {HOW_TO_CONFIGURE}"
        raise CoveyError(Code.INVALID_CONFIG, f"the model {name!r} has no known provider{hint}")

    usual_url = (environ.get(known.url_variable or "") or known.url).rstrip("/") if known else ""
    url = _checked_url(choice.base_url or usual_url)
    # A provider's own key goes only to that provider's own address.
    variables = known.key_variables if known and url == usual_url else ()
    key = _key(choice, (choice.api_key_env,) if choice.api_key_env else variables, environ)
    return Endpoint(
        provider,
        known.api if known else "chat",
        model,
        url,
        msgspec.structs.replace(choice, name=None, base_url=None, api_key=None, api_key_env=None),
        key,
        _proxy(url, environ),
        environ.get("SSL_CERT_FILE") or None,
    )


def _key(choice: ModelChoice, variables: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    candidates = (choice.api_key, *(environ.get(variable) for variable in variables))
    key = next((text.strip() for text in candidates if text and text.strip()), None)
    if key is None and variables:
        raise CoveyError(
            Code.PROVIDER_AUTH, f"{choice.name} needs a key: set {variables[0]} or COVEY_API_KEY"
        )
    if key and not re.fullmatch(r"[ -~]+", key):
        raise CoveyError(
            Code.INVALID_CONFIG, f"the key for {choice.name} has a character that no key can hold"
        )
    return key


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.removesuffix("/chat/completions")
    # The address is not repeated, as it may hold a password.
    raise CoveyError(
        Code.INVALID_CONFIG, "a model's base URL must look like http://127.0.0.1:8080/v1"
    )


def _proxy(url: str, environ: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return environ.get(name) or environ.get(name.upper()) or ""

    parts = urlsplit(url)
    proxy = variable(f"{parts.scheme}_proxy") or variable("all_proxy")
    if not proxy or parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    host = parts.netloc.rpartition("@")[2]
    if proxy_bypass_environment(host, {"no": variable("no_proxy")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
