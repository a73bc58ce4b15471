"""The CLI on a real pseudo-terminal."""

import os

import pexpect

from tests.support.stack import COVEY


class Terminal:
    def __init__(self, home, *args, cwd, env=None, columns=100):
        variables = os.environ | home.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(
            COVEY[0],
            [*COVEY[1:], *args],
            cwd=str(cwd),
            env=variables | (env or {}),
            dimensions=(40, columns),
            encoding="utf-8",
            timeout=90,
        )
        self.seen = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def sees(self, text):
        self.child.expect_exact(text)
        self.seen += self.child.before + self.child.after

    def types(self, keys):
        self.child.send(keys)

    def enters(self, line):
        """At the chat's prompt, which announces itself by turning on bracketed paste."""
        self.sees("\x1b[?2004h")
        self.types(line + "\r")

    def exit_code(self):
        self.child.expect(pexpect.EOF)
        self.seen += self.child.before
        self.child.close()
        assert "Traceback" not in self.seen, self.seen
        return self.child.exitstatus
