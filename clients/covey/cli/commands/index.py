"""Bring the search index up to date."""

from covey.cli.common import show, show_json, subcommand
from covey.cli.indexing import call_with_progress
from covey_agents.workspace.wording import counted


@subcommand
async def command(repo: str, as_json: bool) -> None:
    report = await call_with_progress(repo, "index", {})
    if as_json:
        show_json(report)
        return
    files, commits = counted(report["files"], "file"), counted(report["commits"], "commit")
    chunks, read = counted(report["chunks"], "chunk"), counted(report["read"], "file")
    show(f"Indexed {files} and {commits} in {chunks}; {read} had to be read.")
    if skipped := report["skipped"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
        show(f"Skipped {counted(sum(skipped.values()), 'file')}: {reasons}.")
    if report["capped"]:
        show(f"Capped {counted(report['capped'], 'large file')}: only the first 1 MB is searched.")
