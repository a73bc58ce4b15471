"""Short ways to write plans, and to start the toolbox agent."""

import asyncio
from pathlib import Path

from tests.support.stack import wait_for

ROOT = str(Path(__file__).parents[2])


def start_toolbox(home, *labels):
    source = f"""
        import runpy, sys
        sys.path.insert(0, {ROOT!r})
        sys.argv[1:] = {labels!r}
        runpy.run_module("tests.support.toolbox", run_name="__main__")
    """
    return home.plug_in(source)


def step(name, capability, needs=(), /, options=None, **args):
    args = {key: str(value) if isinstance(value, Path) else value for key, value in args.items()}
    return {
        "id": name,
        "capability": capability,
        "args": args,
        "needs": list(needs),
        **(options or {}),
    }


async def run(client, *steps, **options):
    return await (await client.submit(plan={"steps": list(steps)}, **options)).result()


def marks_in(path):
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)
