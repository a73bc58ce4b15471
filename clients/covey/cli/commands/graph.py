"""Ask the code graph: definitions, references, callers, impact and more."""

import click

from covey.cli.calls import call
from covey.cli.output import show, show_json
from covey.cli.subcommand import subcommand

QUERIES = {
    "def": "where SYMBOL is defined",
    "refs": "every reference to it",
    "callers": "what calls it",
    "callees": "what it calls",
    "subclasses": "a class's subclasses, or a method's overrides",
    "bases": "a class's ancestors, or what a method overrides",
    "outline": "what a folder, file or class contains",
    "imports": "what a file or folder imports",
    "importers": "what imports it",
    "impact": "what changing a symbol or file may affect",
    "tests": "the test files among that",
    "map": "the repository's main definitions",
}
HELP = "\b\n" + "\n".join(f"{name:<12}{meaning}" for name, meaning in QUERIES.items())


@subcommand
@click.argument("query", type=click.Choice(list(QUERIES), case_sensitive=False), metavar="QUERY")
@click.argument("symbol", default="")
@click.option("--path", metavar="PATH", help="The file or folder that defines SYMBOL.")
@click.option(
    "-k",
    "--limit",
    type=click.IntRange(min=1),
    help="The most results [default: 200], or the map's size in tokens [default: 1000].",
)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
async def command(
    repo: str,
    as_json: bool,
    query: str,
    symbol: str,
    path: str | None,
    limit: int | None,
    mermaid: bool,
) -> None:
    if mermaid and query == "map":
        raise click.UsageError("the map has no edges to draw; try `outline` or `imports`")
    if query != "map":
        limit = limit or 200
    found = await call(repo, "code_graph", query=query, symbol=symbol, path=path, limit=limit)
    if as_json:
        show_json(found)
    else:
        show(found["mermaid" if mermaid else "text"])


command.epilog = HELP
