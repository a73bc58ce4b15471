"""Whether each thing that Covey needs works here, and what to do about one that does not."""

import os
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.client import Client
from covey.discovery import Announce
from covey.local.files import StackFiles
from covey_agents.config.load import load_settings, user_config_file
from covey_agents.config.settings import Settings
from covey_agents.executor.sandbox.probe import probe
from covey_agents.models.profile import HOW_TO_CONFIGURE, resolve
from covey_agents.workspace.snapshot import find_root, take_snapshot
from covey_agents.workspace.store import Store
from covey_agents.workspace.wording import counted
from covey_bus.layout import LOG, copies_of
from covey_protocol.capability import BUILT_IN_ROLES
from covey_protocol.errors import CoveyError

LOW_DISK_BYTES = 1 << 30


class Finding(Struct):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


async def diagnose(repo: str, announce: Announce) -> list[Finding]:
    root = find_root(Path(repo))
    try:
        settings = load_settings(root)
    except CoveyError as error:
        return [Finding("settings", "failed", str(error))]
    config = user_config_file()
    findings = [Finding("settings", "ok", f"{config}{'' if config.exists() else ' (not there)'}")]
    checks: dict[str, Callable[[], Awaitable[Finding]]] = {
        "git": _git,
        "state": lambda: _state(settings),
        "bus": lambda: _bus(settings, announce),
        "sandbox": lambda: _sandbox(settings),
        "model": lambda: _model(settings),
        "repository": lambda: _repository(settings, root),
    }
    for name, check in checks.items():
        try:
            findings.append(await check())
        except (CoveyError, OSError) as error:
            findings.append(Finding(name, "failed", str(error)))
    return findings


async def _git() -> Finding:
    if shutil.which("git") is None:
        return Finding("git", "failed", "not on PATH", "install git")
    return Finding("git", "ok", subprocess.check_output(["git", "--version"], text=True).strip())


async def _state(settings: Settings) -> Finding:
    StackFiles(settings.home).create()
    free = shutil.disk_usage(settings.home).free
    detail = f"{settings.home}, {free / (1 << 30):.1f} GB free"
    if free < LOW_DISK_BYTES:
        return Finding("state", "warning", detail, "free some space; `covey gc` drops caches")
    return Finding("state", "ok", detail)


async def _bus(settings: Settings, announce: Announce) -> Finding:
    async with Client(settings=settings, announce=announce) as client:
        cards, connection = await client.agents(), client.bus.connection
        server = f"nats-server {'.'.join(map(str, connection.server_version))}"
        is_fragile = connection.is_clustered and await copies_of(connection, LOG) == 1
    detail = f"{server} at {connection.address}, {len(cards)} agents"
    missing = [role for role in BUILT_IN_ROLES if role not in {card.role for card in cards}]
    if not missing and (ailing := [card for card in cards if "problem" in card.labels]):
        return Finding("bus", "warning", f"{ailing[0].role}: {ailing[0].labels['problem']}")
    if not missing and is_fragile:
        advice = "on nats-server 2.10 or later, give each of Covey's streams three replicas"
        return Finding("bus", "warning", f"{detail}; the cluster keeps one copy of goals", advice)
    if not missing:
        return Finding("bus", "ok", detail)
    fix = f"start one with `covey agent {missing[0]}`"
    if not client.bus.shared:
        fix = f"it stopped with: {StackFiles(settings.home).last_words(missing[0])}"
    return Finding("bus", "failed", f"{detail}, but no {' and no '.join(missing)}", fix)


async def _sandbox(settings: Settings) -> Finding:
    found = await probe(settings)
    return Finding("sandbox", "warning" if found.name == "none" else "ok", found.detail, found.fix)


async def _model(settings: Settings) -> Finding:
    profile = resolve(settings.model, os.environ)
    if profile is None:
        detail = "none: questions get search results, and only recipes and plans make changes"
        return Finding("model", "warning", detail, f"run `covey init`, or {HOW_TO_CONFIGURE}")
    return Finding("model", "ok", f"{profile.endpoint('reasoning')!r} (`covey init` tries it)")


async def _repository(settings: Settings, root: Path) -> Finding:
    store = Store.at(settings.home)
    tree, workspace = take_snapshot(store, root, settings)
    files = counted(len(store.files(tree)), "file")
    return Finding("repository", "ok", f"{root}: {files}, {len(workspace.withheld)} withheld")
