"""Check the set-up, and say how to fix what is wrong."""

from covey.cli.output import one_line, say, show, show_json
from covey.cli.subcommand import subcommand
from covey.diagnosis import diagnose


@subcommand
async def command(repo: str, as_json: bool) -> int:
    findings = await diagnose(repo, say)
    ok = all(finding.status != "failed" for finding in findings)
    if as_json:
        show_json({"ok": ok, "checks": findings})
        return int(not ok)
    for finding in findings:
        show(f"{finding.status:8} {finding.name:11} {one_line(finding.detail)}")
        if finding.fix:
            show(f"{'':8} {'':11} {one_line(finding.fix)}")
    return int(not ok)
