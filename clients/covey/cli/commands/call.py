"""Call one capability, outside any goal."""

import click
import msgspec

from covey.cli.calls import invoke
from covey.cli.inputs import STDIN, read_file
from covey.cli.output import say, show, show_json
from covey.cli.subcommand import subcommand
from covey_bus.calling import output_of
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.argument("capability")
@click.option(
    "--args",
    "arguments",
    default="{}",
    metavar="JSON",
    help="The arguments as an object, or - to read them from standard input.",
)
async def command(repo: str, as_json: bool, capability: str, arguments: str) -> None:
    text = read_file(STDIN) if arguments == STDIN else arguments.removeprefix("\ufeff")
    try:
        args = msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CoveyError(Code.INVALID_INPUT, f"--args must be a JSON object: {error}") from None
    result = await invoke(repo, capability, args)
    output = output_of(result)
    if isinstance(output, str) and not as_json:
        show(output.removesuffix("\n"))
    else:
        show_json(output)
    if result.tree:
        say("note: your files are unchanged. To get a patch, put the call in a plan and run that.")
