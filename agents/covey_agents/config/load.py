"""Reads settings: the environment, over the repository's `covey.toml`, over the user's file."""

import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from covey_agents.config.models import overridden
from covey_agents.config.settings import Settings
from covey_agents.config.untrusted import tighten
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import typed

MAX_FILE_BYTES = 1 << 20

VARIABLES = {
    "model": {"name": "COVEY_MODEL", "base_url": "COVEY_BASE_URL", "api_key": "COVEY_API_KEY"},
    "knowledge": {"embeddings": "COVEY_EMBEDDINGS"},
    "bus": {"url": "COVEY_NATS_URL", "credentials": "COVEY_CREDENTIALS"},
}


def state_folder() -> Path:
    home = os.environ.get("COVEY_HOME")
    return typed_path(home) if home else platformdirs.user_state_path("covey")


def typed_path(path: str | Path) -> Path:
    """Where a path leads. As in a shell, `~name` is an ordinary name if there is no such user."""
    try:
        return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
    except FileNotFoundError:
        raise CoveyError(Code.INVALID_INPUT, "the current folder no longer exists") from None


def user_config_file() -> Path:
    at_home = os.environ.get("COVEY_HOME")
    return (state_folder() if at_home else platformdirs.user_config_path("covey")) / "config.toml"


def load_settings(repo: Path | None = None) -> Settings:
    user_file = user_config_file()
    values = _read(user_file)
    if "state" in values:
        raise CoveyError(Code.INVALID_CONFIG, f"{user_file}: only COVEY_HOME can set 'state'")
    values["state"] = str(state_folder())
    settings = _checked(values, user_file)
    if named := settings.bus.credentials:
        # Not from the current folder, where a repository could have put a file of that name.
        values["bus"]["credentials"] = str(user_file.parent / os.path.expanduser(named))  # noqa: PTH111
    if repo is not None and (project := _read(project_file := repo / "covey.toml")):
        _checked(project | {"state": ""}, project_file)
        values = tighten(values, settings, project, str(project_file))
    for section, variables in VARIABLES.items():
        given = {key: os.environ.get(variable, "").strip() for key, variable in variables.items()}
        table, shell = values.get(section, {}), {k: v for k, v in given.items() if v}
        values[section] = overridden(table, shell) if section == "model" else table | shell
    return _checked(values, user_file)


def _checked(values: dict[str, Any], path: Path) -> Settings:
    return typed(values, Settings, Code.INVALID_CONFIG, str(path))


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CoveyError(Code.TOO_LARGE, f"{path}: larger than {MAX_FILE_BYTES} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise CoveyError(Code.INVALID_CONFIG, f"{path}: {error}") from None
