"""Reads settings: the environment, over the repository's `covey.toml`, over the user's file."""

import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from covey_agents.config.settings import Settings
from covey_agents.config.untrusted import tighten
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import typed

MAX_FILE_BYTES = 1 << 20

VARIABLES = {
    "COVEY_MODEL": ("model", "name"),
    "COVEY_BASE_URL": ("model", "base_url"),
    "COVEY_API_KEY": ("model", "api_key"),
    "COVEY_EMBEDDINGS": ("knowledge", "embeddings"),
    "COVEY_NATS_URL": ("bus", "url"),
    "COVEY_CREDENTIALS": ("bus", "credentials"),
}


def state_folder() -> Path:
    home = os.environ.get("COVEY_HOME")
    return Path(home).expanduser().resolve() if home else platformdirs.user_state_path("covey")


def user_config_file() -> Path:
    at_home = os.environ.get("COVEY_HOME")
    return (state_folder() if at_home else platformdirs.user_config_path("covey")) / "config.toml"


def load_settings(repo: Path | None = None) -> Settings:
    user_file = user_config_file()
    values = _read(user_file) | {"state": str(state_folder())}
    settings = _checked(values, user_file)
    if repo is not None and (project := _read(project_file := repo / "covey.toml")):
        _checked(project | {"state": ""}, project_file)
        values = tighten(values, settings, project, str(project_file))
    for variable, (section, key) in VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            values[section] = values.get(section, {}) | {key: value}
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
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise CoveyError(Code.INVALID_CONFIG, f"{path}: {error}") from None
