"""Add, list and forget what Covey remembers about a repository."""

import sys
from typing import Any

import click

from covey.cli.common import one_line, say, show, show_json, show_table, subcommand
from covey.client import Client
from covey_protocol.facts import Decision, Question


@subcommand
@click.argument("text", nargs=-1, required=True)
async def add(repo: str, as_json: bool, text: tuple[str, ...]) -> None:
    """Remember TEXT, or with `-`, standard input."""
    words = sys.stdin.buffer.read().decode(errors="replace") if text == ("-",) else " ".join(text)
    memory = await _call(repo, "memorize", text=words)
    show_json(memory) if as_json else show(f"Remembered as {memory['id']}.")


@subcommand
@click.argument("query", nargs=-1)
async def listing(repo: str, as_json: bool, query: tuple[str, ...]) -> None:
    """Show every memory, or those that bear on QUERY."""
    memories = await _call(repo, "list_memories", query=" ".join(query))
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
    memory = await _call(repo, "forget_memory", id=id)
    show_json(memory) if as_json else show(f"Forgot: {one_line(memory['text'])}")


async def _call(repo: str, capability: str, **args: str) -> Any:
    async def typed_by_the_user(question: Question) -> Decision:
        return Decision(key=question.key, granted=True)

    sendable = {name: text.encode(errors="replace").decode() for name, text in args.items()}
    async with Client(repo, approver=typed_by_the_user, announce=say) as client:
        return await client.call(capability, **sendable)


@click.group(commands={"add": add, "list": listing, "forget": forget})
@click.option("--repo", metavar="DIR", help="The repository [default: the one around here].")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
def command(**given: Any) -> None:
    root = click.get_current_context().find_root()
    root.obj = (root.obj or {}) | {name: value for name, value in given.items() if value}
