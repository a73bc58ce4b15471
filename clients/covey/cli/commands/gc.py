"""Free the disk space of old objects, checkouts and indexes. Unapplied patches are kept."""

import os
from contextlib import suppress
from pathlib import Path

import click

from covey.cli.output import say, show, show_json
from covey.cli.subcommand import subcommand
from covey.patches import recover
from covey_agents.config.load import load_settings
from covey_agents.executor.checkouts.collect import collect as collect_checkouts
from covey_agents.index.shelf import collect as collect_indexes
from covey_agents.workspace.collect import GRACE_SECONDS, collect_store, unapplied
from covey_agents.workspace.store import Store
from covey_agents.workspace.wording import counted
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.option("--now", is_flag=True, help="Also free what was used in the last day.")
@click.option("--discard", multiple=True, metavar="ID", help="Give up this unapplied patch.")
@click.option("--discard-unapplied", "every", is_flag=True, help="Give up every unapplied patch.")
def command(as_json: bool, now: bool, discard: tuple[str, ...], every: bool) -> None:
    home = load_settings().home
    for note in recover(home):
        say(f"note: {note}")
    store, before = Store.at(home), _size(home)
    waiting = unapplied(store)
    goals = waiting if every else [_goal(prefix, waiting) for prefix in discard]
    collect_checkouts(home, max_age=0 if now else None)
    collect_indexes(home)
    collect_store(store, 0 if now else GRACE_SECONDS, goals)
    after, kept = _size(home), unapplied(store)
    freed = max(before - after, 0)
    if as_json:
        show_json({"freed_bytes": freed, "used_bytes": after, "unapplied": kept})
    else:
        show(f"Freed {freed / 1e6:,.1f} MB; {home} now holds {after / 1e6:,.1f} MB.")
        if kept:
            show(f"Kept the unapplied work of {counted(len(kept), 'goal')}.")


def _goal(prefix: str, waiting: list[str]) -> str:
    matching = [goal for goal in waiting if prefix and goal.startswith(prefix)]
    if len(matching) != 1:
        how_many = "more than one" if matching else "no"
        raise CoveyError(Code.UNKNOWN_GOAL, f"{how_many} unapplied patch has the id '{prefix}'")
    return matching[0]


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # Agents come and go as we count.
                total += Path(parent, name).lstat().st_size
    return total
