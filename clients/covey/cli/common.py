"""What every command shares: options, output and errors."""

import asyncio
import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
import msgspec

from covey_protocol.errors import INPUT_CODES, Code, CoveyError

if TYPE_CHECKING:
    from covey.client import Client

# Control characters, and those that reorder the text around them.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Text that cannot drive a terminal."""
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(plain(text).split())


def say(text: object = "") -> None:
    """For the person, on stderr: stdout holds the result alone."""
    print(plain(text), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    print(plain(text), flush=True)


def show_json(value: Any) -> None:
    encoded = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded), flush=True)


def show_table(header: list[str], rows: list[list[str]]) -> None:
    """The last column takes what width it needs."""
    cells = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def subcommand(function: Callable[..., Any]) -> click.Command:
    """Makes a command of a function, sync or async, that returns its exit code or None.

    It accepts `--repo` and `--json`, passed as `repo` and `as_json` if the function names them.
    """
    wanted = inspect.signature(function).parameters

    @functools.wraps(function)
    def run(repo: str | None, as_json: bool, **options: Any) -> int:
        before = click.get_current_context().find_root().obj or {}
        shared = {
            "repo": repo or before.get("repo") or ".",
            "as_json": as_json or before.get("as_json"),
        }
        result = function(**options, **{k: v for k, v in shared.items() if k in wanted})
        return (asyncio.run(result) if inspect.iscoroutine(result) else result) or 0

    json_help, repo_help = "Print one JSON value.", "The repository [default: the one around here]."
    decorated = click.option("--json", "as_json", is_flag=True, help=json_help)(run)
    return click.command()(click.option("--repo", metavar="DIR", help=repo_help)(decorated))


def connect(repo: str | None = None) -> "Client":
    """A client for `async with`, which asks on the terminal if there is one."""
    from covey.cli.approvals import ask_on_terminal
    from covey.client import Client

    return Client(repo, approver=ask_on_terminal if is_interactive() else None, announce=say)


def report_error(error: Exception, as_json: bool) -> int:
    if isinstance(error, click.ClickException):
        error = CoveyError(Code.INVALID_INPUT, error.format_message())
    elif isinstance(error, OSError):
        error = CoveyError(Code.IO_ERROR, str(error))
    elif not isinstance(error, CoveyError):
        sys.excepthook(type(error), error, error.__traceback__)
        error = CoveyError(Code.INTERNAL, f"a bug in Covey: {error!r}")
    say(f"covey: {one_line(error)}")
    if as_json:
        show_json({"status": "failed", "error": error.failure})
    return exit_code(error.code)


def exit_code(code: str) -> int:
    return 2 if code in INPUT_CODES else 1
