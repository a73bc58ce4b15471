"""Search the code, docs and commits."""

import sys
from typing import Any

import click

from covey.cli.common import one_line, say, show, show_json, subcommand
from covey.cli.indexing import call_with_progress


@subcommand
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", type=click.IntRange(min=1), default=10, help="How many results.")
@click.option("--per-file", type=click.IntRange(min=1), help="The most results from one file.")
@click.option(
    "--source", type=click.Choice(["code", "docs", "commits", "ragflow"], case_sensitive=False)
)
@click.option("--path", metavar="PATH", help="A file, folder or glob, from the repository's root.")
@click.option("--language", metavar="NAME", help="Such as python or ts.")
async def command(repo: str, as_json: bool, query: tuple[str, ...], **options: Any) -> None:
    text = sys.stdin.read() if query == ("-",) else " ".join(query)
    args = {name: value for name, value in options.items() if value is not None}
    hits = await call_with_progress(repo, "search", {"query": text, **args})
    if as_json:
        show_json(hits)
    elif hits:
        show("\n\n".join(map(_described, hits)))
    else:
        say("Nothing matches.")


def _described(hit: dict[str, Any]) -> str:
    place = f"{hit['path']}:{hit['start_line']}-{hit['end_line']}"
    if hit["source"] == "commits":
        place = f"commit {hit['path'][:12]}"
    numbered = (line.partition("\t") for line in hit["snippet"].split("\n"))
    lines = (f"{number:>6}  {text}" for number, _, text in numbered)
    return "\n".join([f"{one_line(place)}  {one_line(hit['symbol'])}".rstrip(), *lines])
