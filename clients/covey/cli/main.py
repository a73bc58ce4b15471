"""The `covey` process: its standard streams, and how it ends."""

import gc
import io
import os
import sys
from pathlib import Path

import click

from covey.cli.root import covey

INTERRUPTED = 130


def main() -> None:
    # Most commands end before any garbage is worth collecting: this and `freeze` save a fifth.
    gc.set_threshold(100_000)
    _use_utf8()
    _open_closed_streams()
    try:
        code = _run()
        sys.stdout.flush()
    except OSError:
        # Its reader has gone or its disk is full, and Python's flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    gc.freeze()
    sys.exit(code)


def _run() -> int:
    try:
        return covey.main(prog_name="covey", standalone_mode=False) or 0
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        from covey.cli.errors import report_error

        return report_error(error, as_json="--json" in sys.argv)


def _use_utf8() -> None:
    """Goals, paths and JSON are UTF-8, whatever the locale says."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def _open_closed_streams() -> None:
    """A daemon or a job runner may start us without them."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
