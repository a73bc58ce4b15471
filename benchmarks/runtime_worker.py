"""The plug-in agent that the runtime benchmark's steps run on."""

import asyncio

from covey import Agent

agent = Agent("bench", concurrency={"query": 512, "execute": 1})


@agent.capability(effect="read")
async def echo(text: str) -> str:
    return text


@agent.capability(effect="read", lane="execute")
async def pause(seconds: float) -> None:
    await asyncio.sleep(seconds)


@agent.capability(effect="read")
async def fill(size: int) -> str:
    return "x" * size


if __name__ == "__main__":
    agent.run()
