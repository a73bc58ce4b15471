"""Bring the search index up to date."""

import click

from covey.cli.calls import call
from covey.cli.output import show, show_json
from covey.cli.subcommand import subcommand
from covey_agents.workspace.wording import counted


@subcommand
@click.option("--summarize", is_flag=True, help="Have the model describe significant definitions.")
@click.option("--limit", type=click.IntRange(0), help="The most summaries to write in this run.")
@click.option("--vectors", is_flag=True, help="Embed everything now, not in the background.")
async def command(
    repo: str, as_json: bool, summarize: bool, limit: int | None, vectors: bool
) -> None:
    if limit is not None and not summarize:
        raise click.UsageError("--limit goes with --summarize")
    report = await call(repo, "index")
    if summarize:
        report["summaries"] = await call(repo, "summarize_code", limit=limit)
    if vectors:
        report["vectors"] = await call(repo, "embed")
    if as_json:
        show_json(report)
        return
    files, commits = counted(report["files"], "file"), counted(report["commits"], "commit")
    chunks, read = counted(report["chunks"], "chunk"), counted(report["read"], "new file")
    show(f"Indexed {files} and {commits} in {chunks}, reading {read}.")
    if skipped := report["skipped"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
        show(f"Skipped {counted(sum(skipped.values()), 'file')}: {reasons}.")
    if report["capped"]:
        show(f"Capped {counted(report['capped'], 'large file')}: only the first 1 MB is searched.")
    if summarize:
        counts = "{written:,} written, {cached:,} cached, {remaining:,} left for another run"
        show(f"Summaries: {counts.format_map(report['summaries'])}.")
    if vectors:
        show("Vectors: {embedded:,} embedded, {reused:,} reused.".format_map(report["vectors"]))
