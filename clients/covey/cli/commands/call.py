"""Call one capability, outside any goal."""

import click
import msgspec

from covey.cli.common import connect, exit_code, one_line, say, show, show_json, subcommand
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.argument("capability")
@click.option(
    "--args", "arguments", default="{}", metavar="JSON", help="The arguments, as an object."
)
async def command(repo: str, as_json: bool, capability: str, arguments: str) -> int:
    try:
        args = msgspec.json.decode(arguments, type=dict)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise CoveyError(Code.INVALID_INPUT, f"--args must be a JSON object: {error}") from None
    async with connect(repo) as client:
        result = await client.invoke(capability, args)
    if result.error:
        if as_json:
            show_json({"status": "failed", "error": result.error})
        say(f"covey: {one_line(result.error.message)}")
        return exit_code(result.error.code)
    if isinstance(result.output, str) and not as_json:
        show(result.output.removesuffix("\n"))
    else:
        show_json(result.output)
    if result.tree:
        say("note: your files are unchanged. To get a patch, put the call in a plan and run that.")
    return 0
