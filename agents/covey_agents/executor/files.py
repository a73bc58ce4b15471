"""The file tools. They work on the store alone, with no checkout."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from covey_agents.executor import reading, writing
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View, view_of
from covey_bus.agent import Agent
from covey_bus.context import Context

P = ParamSpec("P")


def register(agent: Agent, trees: Trees) -> None:
    reads = agent.capability(effect="read")
    writes = agent.capability(effect="write", staged=True, lane="query")

    async def change(
        ctx: Context,
        tool: Callable[Concatenate[View, P], writing.Written],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> str:
        written = await asyncio.to_thread(tool, await view_of(ctx, trees), *args, **kwargs)
        await trees.share(ctx.bus, written.tree, ctx.tree)
        ctx.tree = written.tree
        return written.report

    @reads
    async def read_file(
        ctx: Context, path: str, start_line: int = 1, end_line: int | None = None
    ) -> str:
        """Read a text file, or a range of its lines."""
        # A model needs line numbers to cite; a plan or a script needs the text as it is.
        view = await view_of(ctx, trees)
        return await asyncio.to_thread(
            reading.read_text, view, path, start_line, end_line, ctx.by_model
        )

    @reads
    async def list_files(ctx: Context, path: str = "", glob: str = "") -> str:
        """List the files under a folder, optionally those matching a glob such as *.py."""
        return await asyncio.to_thread(reading.list_names, await view_of(ctx, trees), path, glob)

    @writes
    async def write_file(ctx: Context, path: str, content: str) -> str:
        """Create a file, and its folders, or replace all of it."""
        # A model writes LF whatever it read; a plan or a script means its bytes.
        return await change(ctx, writing.write, path, content, ctx.by_model)

    @agent.capability(effect="write", staged=True, lane="query", rebases=True)
    async def edit_file(
        ctx: Context, path: str, old: str, new: str, replace_all: bool = False
    ) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        return await change(ctx, writing.replace, path, old, new, replace_all)

    @writes
    async def create_directory(ctx: Context, path: str) -> str:
        """Create an empty folder."""
        return await change(ctx, writing.make_folder, path)

    @writes
    async def move_path(ctx: Context, source: str, destination: str) -> str:
        """Move or rename a file or folder."""
        return await change(ctx, writing.move, source, destination)

    @writes
    async def delete_path(ctx: Context, path: str) -> str:
        """Delete a file or a whole folder."""
        return await change(ctx, writing.delete, path)
