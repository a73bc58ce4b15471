"""A regular expression over a tree. Git runs it in a process of its own, which can be ended."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from functools import cache

from covey_agents.workspace.decoded import DecodedTrees
from covey_agents.workspace.exclusions import matching_glob
from covey_agents.workspace.paths import globs_under
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.text import is_legacy
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View, view_of
from covey_agents.workspace.wording import shown, some
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError

MAX_HITS, MAX_LINE_BYTES, MAX_PATTERN_CHARACTERS = 100, 200, 2_000
SECONDS = 10
LONGEST_LINE_READ = 1 << 28


def register(agent: Agent, trees: Trees) -> None:
    decoded = DecodedTrees(trees.store)

    @agent.capability(effect="read")
    async def grep(ctx: Context, pattern: str, path: str = "", glob: str = "") -> str:
        """Find lines by Perl regex; prefix (?i) to ignore case. Narrow by folder or glob."""
        view = await view_of(ctx, trees)
        tree = await asyncio.to_thread(decoded.of, view.workspace.repo, view.tree)
        return await search_tree(view, tree, pattern, path, glob)


async def search_tree(view: View, decoded: str, pattern: str, path: str, glob: str) -> str:
    """One `path:line:text` for each matching line of `decoded`, the view's tree in UTF-8."""
    if not 0 < len(pattern) <= MAX_PATTERN_CHARACTERS or {"\0", "\n"} & set(pattern + glob):
        raise CoveyError(
            Code.INVALID_ARGUMENTS,
            f"the pattern must be one line of 1 to {MAX_PATTERN_CHARACTERS} characters",
        )
    inner, entry = view.existing(path)
    if entry.mode != FOLDER:
        view.text(path)  # Refuses a binary file, which git would pass over.
        glob = ""
    rows: list[str] = []
    try:
        hits = _hits(view, decoded, pattern, _pathspecs(inner, glob))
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
    if not pattern.isascii() and (
        legacy := await asyncio.to_thread(_legacy_files, view, decoded, inner, glob)
    ):
        rows.append(f"[only ASCII can be found in files that are not UTF-8: {some(legacy)}]")
    if glob and not rows:
        files = await asyncio.to_thread(view.store.files, view.tree)
        return "[no match]" if _within(view, files, inner, glob) else "[no file matches the glob]"
    return "\n".join(rows) or "[no match]"


def _legacy_files(view: View, decoded: str, inner: str, glob: str) -> list[str]:
    recoded = (change.path for change in view.store.changes(view.tree, decoded))
    paths = _within(view, recoded, inner, glob)
    return [path for path in paths if is_legacy(view.store.read(view.tree, path))]


def _within(view: View, paths: Iterable[str], inner: str, glob: str) -> list[str]:
    prefix = f"{inner}/" if inner else ""
    found = [path for path in paths if f"{path}/".startswith(prefix)]
    if glob:
        names = (path.removeprefix(prefix) for path in found)
        found = [prefix + name for name in matching_glob(names, inner, glob)]
    return list(filter(view.may_read, found))


def _pathspecs(inner: str, glob: str) -> list[str]:
    if not glob:
        return [f":(literal){inner}"] if inner else []
    folder = re.sub(r"([*?\[\\])", r"\\\1", inner) + "/" if inner else ""
    return [f":(glob){folder}{one}" for one in globs_under(inner, glob)]


async def _hits(
    view: View, tree: str, pattern: str, pathspecs: list[str]
) -> AsyncGenerator[str, None]:
    git, may_read = view.store.git, cache(view.may_read)
    options = ("grep", "--perl-regexp", "-I", "-z", "--line-number", "--column")
    # Characters, not bytes, in any locale. And a line of a CRLF file ends before its CR.
    expression = "(*UTF)(*UCP)" + ("(*ANYCRLF)" if "$" in pattern else "") + pattern
    process = await asyncio.create_subprocess_exec(
        *git.command(*options, "-e", expression, tree, "--", *pathspecs),
        env=git.env | {"LC_ALL": "C"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        limit=LONGEST_LINE_READ,
    )
    assert process.stdout and process.stderr
    try:
        with suppress(asyncio.IncompleteReadError):
            while True:
                path = os.fsdecode((await process.stdout.readuntil(b"\0"))[len(tree) + 1 : -1])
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
        return line.decode(errors="replace")
    start = max(column - MAX_LINE_BYTES // 3, 0)
    text = line[start : start + MAX_LINE_BYTES].decode(errors="ignore")
    return f"{'...' if start else ''}{text} [line cut: {len(line):,} bytes]"
