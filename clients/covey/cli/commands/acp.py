"""Let an editor drive Covey, over the Agent Client Protocol."""

from covey.cli.common import say, subcommand


@subcommand
async def command() -> None:
    from covey.acp.server import serve

    await serve(say)
