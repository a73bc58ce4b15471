"""Let an editor drive Covey, over the Agent Client Protocol."""

from covey.cli.output import say
from covey.cli.subcommand import subcommand


@subcommand
async def command() -> None:
    from covey.acp.server import serve

    await serve(say)
