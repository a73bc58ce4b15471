"""A regular expression over a tree. Git runs it in a process of its own, which can be ended."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cache

from covey_agents.workspace.paths import globs_under
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View, view_of
from covey_agents.workspace.wording import shown
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError

MAX_HITS, MAX_LINE_BYTES, MAX_PATTERN_CHARACTERS = 100, 200, 2_000
SECONDS = 10
LONGEST_LINE_READ = 1 << 28


def register(agent: Agent, trees: Trees) -> None:
    @agent.capability(effect="read")
    async def grep(ctx: Context, pattern: str, path: str = "", glob: str = "") -> str:
        """Find lines by Perl regex; prefix (?i) to ignore case. Narrow by folder or glob."""
        return await search_tree(await view_of(ctx, trees), pattern, path, glob)


async def search_tree(view: View, pattern: str, path: str, glob: str) -> str:
    """One `path:line:text` for each matching line."""
    if not 0 < len(pattern) <= MAX_PATTERN_CHARACTERS or {"\0", "\n"} & set(pattern + glob):
        raise CoveyError(
            Code.INVALID_ARGUMENTS,
            f"the pattern must be one line of 1 to {MAX_PATTERN_CHARACTERS} characters",
        )
    rows: list[str] = []
    try:
        hits = _hits(view, pattern, _pathspecs(view, path, glob))
        async with asyncio.timeout(SECONDS), aclosing(hits):
            async for hit in hits:
                if len(rows) == MAX_HITS:
                    rows.append(f"[cut at {MAX_HITS} lines: narrow the pattern, path or glob]")
                    break
                rows.append(hit)
    except TimeoutError:
        raise CoveyError(
            Code.TIMEOUT, f"grep took over {SECONDS} s: simplify the pattern or narrow the path"
        ) from None
    return "\n".join(rows) or "[no match]"


def _pathspecs(view: View, path: str, glob: str) -> list[str]:
    inner, entry = view.existing(path)
    if not glob or entry.mode != FOLDER:
        return [f":(literal){inner}"] if inner else []
    folder = re.sub(r"([*?\[\\])", r"\\\1", inner) + "/" if inner else ""
    return [f":(glob){folder}{one}" for one in globs_under(inner, glob)]


async def _hits(view: View, pattern: str, pathspecs: list[str]) -> AsyncGenerator[str, None]:
    git, may_read = view.store.git, cache(view.may_read)
    options = ("grep", "--perl-regexp", "-I", "-z", "--line-number", "--column")
    # A line of a CRLF file ends before its CR.
    expression = "(*ANYCRLF)" + pattern if "$" in pattern else pattern
    process = await asyncio.create_subprocess_exec(
        *git.command(*options, "-e", expression, view.tree, "--", *pathspecs),
        env=git.env | {"LC_ALL": "C" if pattern.isascii() else "C.UTF-8"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        limit=LONGEST_LINE_READ,
    )
    assert process.stdout and process.stderr
    try:
        with suppress(asyncio.IncompleteReadError):
            while True:
                path = os.fsdecode((await process.stdout.readuntil(b"\0"))[len(view.tree) + 1 : -1])
                line, column, text = (await process.stdout.readuntil()).split(b"\0", 2)
                if may_read(path):
                    yield f"{shown(path)}:{int(line)}:{_excerpt(text, int(column))}"
        problem = (await process.stderr.read()).decode(errors="replace")
        if await process.wait() > 1:
            cause = problem.strip().rpartition(": ")[2]
            raise CoveyError(
                Code.INVALID_ARGUMENTS,
                f"bad pattern ({cause}): simplify it, or put \\Q before plain text",
            )
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


def _excerpt(line: bytes, column: int) -> str:
    line = line.rstrip(b"\r\n")
    if len(line) <= MAX_LINE_BYTES:
        return line.decode("utf-8-sig", "replace")
    start = max(column - MAX_LINE_BYTES // 3, 0)
    text = line[start : start + MAX_LINE_BYTES].decode(errors="ignore")
    return f"{'...' if start else ''}{text} [line cut: {len(line):,} bytes]"
