"""Reads messages and commands until the user leaves."""

import inspect

from covey import __version__
from covey.chat.conversation import Conversation
from covey.chat.prompt import input_line
from covey.cli.interrupts import interruptible
from covey.cli.output import one_line, say
from covey.client import Client
from covey_agents.workspace.snapshot import repo_id
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

ACTIONS = ("ask", "diff", "review", "apply", "undo", "model", "cost", "goals", "resume", "new")
COMMANDS = {name: inspect.getdoc(getattr(Conversation, name)) or "" for name in ACTIONS}
COMMANDS |= {"help": "List these commands", "quit": "Leave (Ctrl-D does too)"}
KEYS = "Alt-Enter or a final \\ adds a line, @ names a file, Ctrl-C cancels the goal."


async def chat(client: Client, resume: str | None) -> None:
    """`resume` is a goal's id, or empty for the last goal."""
    assert client.root
    conversation = Conversation(client)
    await conversation.refresh()
    history = client.settings.home / "chat" / repo_id(client.root)
    line = input_line(history, COMMANDS, lambda: conversation.files)
    model = conversation.model_name() or "no model (`covey init` sets one up)"
    say(f"Covey {__version__} · {client.root} · {model}\n/help lists the commands.")
    text = "" if resume is None else f"/resume {resume}"
    while text not in ("/quit", "/exit"):
        if text:
            await _handle(conversation, text)
        try:
            say()
            text = (await line.prompt_async()).strip()
        except KeyboardInterrupt:
            text = ""
        except EOFError:
            break
    if goal := await conversation.unapplied():
        say(f"The unapplied patch is kept: `covey apply {goal}`, or `covey --resume`.")


async def _handle(conversation: Conversation, text: str) -> None:
    try:
        if not await interruptible(_dispatch(conversation, text)):
            say()
        await conversation.refresh()
    except CoveyError as error:
        say(f"covey: {one_line(error)}")


async def _dispatch(conversation: Conversation, text: str) -> None:
    first, *rest = text.split(maxsplit=1)
    name = first[1:].lower()
    # A message may well start with a path, such as /usr/lib.
    if not first.startswith("/") or not name.isalpha():
        await conversation.send(text)
    elif name in ACTIONS:
        await getattr(conversation, name)("".join(rest))
    elif name == "help":
        say("\n".join([*(f"/{name:8} {summary}" for name, summary in COMMANDS.items()), KEYS]))
    else:
        raise CoveyError(Code.INVALID_INPUT, f"no command {first}{did_you_mean(name, COMMANDS)}")
