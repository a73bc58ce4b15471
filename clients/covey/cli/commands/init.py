"""Set up a model: try it, and save it in your config file."""

import os
from typing import Any

import click
import tomlkit

from covey.cli.output import is_interactive, one_line, say, show_json
from covey.cli.subcommand import subcommand
from covey.client import Client
from covey_agents.config.load import load_settings, user_config_file
from covey_agents.config.models import ModelSettings, overridden
from covey_agents.config.providers import COMPATIBLE, PROVIDERS, split_name
from covey_agents.workspace.disk import io_errors

TRIAL = "Reply with the single word: ready"


@subcommand
@click.option(
    "--model", "name", metavar="NAME", help="provider:name, or a bare name with --base-url."
)
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server.")
@click.option(
    "--api-key-env", metavar="VARIABLE", help="Where the key is, if not in the usual variable."
)
async def command(
    as_json: bool, name: str | None, base_url: str | None, api_key_env: str | None
) -> None:
    settings = load_settings()
    given = {"name": name, "base_url": base_url, "api_key_env": api_key_env}
    chosen = {key: value for key, value in given.items() if value}
    if is_interactive():
        chosen = _interview(chosen, settings.model)
    elif not (name or settings.model.name):
        raise click.UsageError("name a model with --model")
    settings = settings.with_model(chosen)

    say(f"Trying {settings.model.name}...")
    async with Client(settings=settings, announce=say) as client:
        reply = await client.call("complete", prompt=TRIAL)
    say(f"It answered: {one_line(reply)[:200]}")
    if chosen:
        _save(chosen)
        say(f"Saved in {user_config_file()}.")
    if as_json:
        show_json({"model": settings.model.name, "reply": reply, "saved": bool(chosen)})


def _interview(chosen: dict[str, str], current: ModelSettings) -> dict[str, str]:
    if "name" not in chosen:
        say(f"A model is provider:name. Providers: {', '.join(PROVIDERS)}.")
        say("For any other OpenAI-compatible server, give the model's bare name.")
        chosen["name"] = click.prompt("Model", default=current.name, err=True).strip()
    provider = split_name(chosen["name"])[0]
    if provider == COMPATIBLE and "base_url" not in chosen:
        chosen["base_url"] = click.prompt("Base URL", default=current.base_url, err=True).strip()
    variables = ("COVEY_API_KEY",) if provider == COMPATIBLE else PROVIDERS[provider].key_variables
    if variables and "api_key_env" not in chosen and not any(map(os.environ.get, variables)):
        question = f"API key (Enter to leave it to {variables[0]})"
        if key := click.prompt(question, "", hide_input=True, show_default=False, err=True):
            chosen["api_key"] = key.strip()
    return chosen


def _save(chosen: dict[str, str]) -> None:
    """Keeps the rest of the file, comments included."""
    path = user_config_file().resolve()
    with io_errors(f"write {path}"):
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        table: Any = document.setdefault("model", tomlkit.table())
        wanted = overridden(table.unwrap(), chosen)
        for key in set(table) - set(wanted):
            del table[key]
        table.update(chosen)
        path.parent.mkdir(parents=True, exist_ok=True)
        (scratch := path.with_suffix(".new")).touch(mode=0o600)
        scratch.write_text(tomlkit.dumps(document), "utf-8")
        scratch.replace(path)
