"""Reads messages and commands until the user leaves."""

from pathlib import Path

from covey import __version__
from covey.chat.commands import ACTIONS, Chat
from covey.chat.prompt import input_line
from covey.cli.errors import report_error
from covey.cli.interrupts import interruptible
from covey.cli.output import say
from covey.lasting.client import LastingClient
from covey_agents.config.load import state_folder
from covey_agents.workspace.snapshot import repo_id
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

COMMANDS = {name: action.__doc__ or "" for name, action in ACTIONS.items()}
COMMANDS |= {"help": "List these commands", "quit": "Leave (Ctrl-D does too)"}
KEYS = "Alt-Enter or a final \\ adds a line, @ names a file, Ctrl-C cancels the goal."


async def converse(root: Path, resume: str | None) -> None:
    """`resume` names the goal to go on from."""
    async with LastingClient(root, say) as clients:
        chat = Chat(clients)
        await chat.list_files()
        line = input_line(state_folder() / "chat" / repo_id(root), COMMANDS, lambda: chat.files)
        model = await chat.model_name() or "no model (`covey init` sets one up)"
        say(f"Covey {__version__} · {root} · {model}\n/help lists the commands.")
        text = f"/resume {resume}" if resume else ""
        while text.lower().removeprefix("/") not in ("quit", "exit"):
            if text:
                await _handle(chat, text)
            try:
                say()
                text = (await line.prompt_async()).strip()
            except KeyboardInterrupt:
                text = ""
            except EOFError:
                break
        if goal := await chat.conversation.unapplied():
            say(f"The unapplied patch is kept: `covey apply {goal.id}`, or `covey --resume`.")


async def _handle(chat: Chat, text: str) -> None:
    try:
        if not await interruptible(_dispatch(chat, text)):
            say()
        await chat.list_files()
    except (CoveyError, OSError) as error:
        report_error(error, as_json=False)


async def _dispatch(chat: Chat, text: str) -> None:
    first, *rest = text.split(maxsplit=1)
    name = first[1:].lower()
    # A message may well start with a path, such as /usr/lib.
    if not first.startswith("/") or not name.isalpha():
        await chat.send(text)
    elif name in ACTIONS:
        await ACTIONS[name](chat, "".join(rest))
    elif name == "help":
        say("\n".join([*(f"/{name:8} {summary}" for name, summary in COMMANDS.items()), KEYS]))
    else:
        raise CoveyError(Code.INVALID_INPUT, f"no command {first}{did_you_mean(name, COMMANDS)}")
