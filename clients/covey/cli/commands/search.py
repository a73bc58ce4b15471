"""Search the code, docs and commits."""

from typing import Any

import click

from covey.cli.calls import call
from covey.cli.inputs import text_of
from covey.cli.output import one_line, say, show, show_json
from covey.cli.subcommand import subcommand


@subcommand
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", type=click.IntRange(min=1), default=10, help="How many results.")
@click.option("--per-file", type=click.IntRange(min=1), help="The most results from one file.")
@click.option(
    "--source",
    type=click.Choice(["code", "docs", "commits", "ragflow"], case_sensitive=False),
    help="Only results of this kind.",
)
@click.option("--path", metavar="PATH", help="A file, folder or glob, from the repository's root.")
@click.option("--language", metavar="NAME", help="Such as python or ts.")
async def command(repo: str, as_json: bool, query: tuple[str, ...], **options: Any) -> None:
    hits = await call(repo, "search", query=text_of(query), **options)
    if as_json:
        show_json(hits)
    elif hits:
        show("\n\n".join(map(_described, hits)))
    else:
        where = f" under {options['path']}, from the repository's root" if options["path"] else ""
        say(f"Nothing matches{where}.")


def _described(hit: dict[str, Any]) -> str:
    place = f"{hit['path']}:{hit['start_line']}-{hit['end_line']}"
    if hit["source"] == "commits":
        place = f"commit {hit['path'][:12]}"
    numbered = (line.partition("\t") for line in hit["snippet"].split("\n"))
    lines = (f"{number:>6}  {text}" for number, _, text in numbered)
    return "\n".join([f"{one_line(place)}  {one_line(hit['symbol'])}".rstrip(), *lines])
