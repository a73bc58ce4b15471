"""Turns an exception into one line and an exit code."""

import sys

import click

from covey.cli.output import one_line, plain, say, show_json
from covey_protocol.errors import INPUT_CODES, Code, CoveyError, Failure


def report_error(raised: Exception, as_json: bool) -> int:
    error = _explained(raised)
    # A plug-in's message may say little without its code.
    own_code = "" if error.code in list(Code) else f" ({error.code})"
    say(f"covey: {one_line(f'{error}{own_code}')}")
    if as_json:
        failure = Failure(error.code, plain(error.message), error.details)
        show_json({"status": "failed", "error": failure})
    return 2 if error.code in INPUT_CODES else 1


def _explained(error: Exception) -> CoveyError:
    match error:
        case CoveyError():
            return error
        case click.UsageError(ctx=click.Context() as ctx):
            advice = f"(see `{ctx.command_path} --help`)"
            return CoveyError(Code.INVALID_INPUT, f"{error.format_message().rstrip('.')} {advice}")
        case click.ClickException():
            return CoveyError(Code.INVALID_INPUT, error.format_message())
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            return CoveyError(Code.IO_ERROR, f"{place}{error.strerror or error}")
    sys.excepthook(type(error), error, error.__traceback__)
    return CoveyError(Code.INTERNAL, f"a bug in Covey: {error!r}")
