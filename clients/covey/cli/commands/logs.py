"""Show what the agents on this machine have logged."""

import time
from collections.abc import Iterable

import click
import msgspec

from covey.cli.output import say, show, show_json
from covey.cli.subcommand import subcommand
from covey.local.files import StackFiles
from covey.log_files import LEVELS, LogFiles, Record, Selection
from covey_agents.config.load import state_folder
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

POLL_SECONDS = 0.25


@subcommand
@click.argument("roles", nargs=-1, metavar="[ROLE]...")
@click.option("--goal", default="", metavar="ID", help="Only lines about this goal.")
@click.option("--level", type=click.Choice(LEVELS), default="info", help="This level or worse.")
@click.option("-n", "--lines", default=50, type=click.IntRange(0), show_default=True)
@click.option("-f", "--follow", is_flag=True, help="Keep going; with --json, an object a line.")
def command(
    roles: tuple[str, ...], goal: str, level: str, lines: int, follow: bool, as_json: bool
) -> None:
    folder = StackFiles(state_folder()).logs
    known = [path.stem for path in folder.glob("*.log")]
    for role in roles:
        if role not in known:
            hint = did_you_mean(role, known)
            raise CoveyError(Code.INVALID_INPUT, f"{folder} has no log of {role!r}{hint}")
    files = LogFiles(folder, Selection(roles, goal.strip().lower(), level))
    records = files.news()
    records = records[max(0, len(records) - lines) :]
    if as_json and not follow:
        return show_json(records)
    if not known:
        say(f"{folder} has no logs. An agent that you start yourself logs to its stderr.")
    _print(records, as_json)
    while follow:
        time.sleep(POLL_SECONDS)
        _print(files.news(), as_json)
    return None


def _print(records: Iterable[Record], as_json: bool) -> None:
    for record in records:
        show(msgspec.json.encode(record).decode() if as_json else _as_text(dict(record)))


def _as_text(record: Record) -> str:
    when = str(record.pop("timestamp"))[:19].replace("T", " ")
    head = f"{when} {record.pop('level'):7} {record.pop('agent')}: {record.pop('event')}"
    trace = record.pop("exception", None)
    fields = "".join(f" {name}={value}" for name, value in record.items() if value is not None)
    return head + fields + (f"\n{trace}" if trace else "")
