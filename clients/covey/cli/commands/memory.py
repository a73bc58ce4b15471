"""Add, list and forget what Covey remembers about a repository."""

from typing import Any

import click

from covey.cli.inputs import text_of
from covey.cli.output import one_line, say, show, show_json, show_table
from covey.cli.subcommand import subcommand, subcommands
from covey.client import Client
from covey_protocol.facts import Decision, Question


@subcommand
@click.argument("text", nargs=-1, required=True)
async def add(repo: str, as_json: bool, text: tuple[str, ...]) -> None:
    """Remember TEXT, or with `-`, standard input."""
    memory = await _call(repo, "memorize", text=text_of(text))
    show_json(memory) if as_json else show(f"Remembered as {memory['id']}.")


@subcommand
@click.argument("query", nargs=-1)
async def listing(repo: str, as_json: bool, query: tuple[str, ...]) -> None:
    """Show every memory, or those that bear on QUERY."""
    memories = await _call(repo, "list_memories", query=text_of(query))
    if as_json:
        return show_json(memories)
    if not memories:
        return say("No memories.")
    rows = [[each[key] for key in ("id", "kind", "origin", "text")] for each in memories]
    return show_table(["ID", "KIND", "ORIGIN", "TEXT"], rows)


@subcommand
@click.argument("id")
async def forget(repo: str, as_json: bool, id: str) -> None:
    """Forget the memory with this ID. Its first letters will do."""
    memory = await _call(repo, "forget_memory", id=text_of([id]))
    show_json(memory) if as_json else show(f"Forgot: {one_line(memory['text'])}")


async def _call(repo: str, capability: str, **args: str) -> Any:
    async def typed_by_the_user(question: Question) -> Decision:
        return Decision(key=question.key, granted=True)

    async with Client(repo, approver=typed_by_the_user, announce=say) as client:
        return await client.call(capability, **args)


listing.name = "list"
command = subcommands(add, listing, forget)
