"""The runtime's throughput, through the public Client and Agent.

    python -m benchmarks.runtime [throughput] [scaling] [limits] [soak] [--peer NAME=COMMAND ...]

Steps are no-ops with 1 KB in and out. CHAIN: 50 dependent steps. FAN: 1,000 parallel steps and a
join. MANY: 200 goals at once, each 1 -> 5 -> 1. A peer's command prints a JSON object with
chain_ms_per_step, fan_steps_per_s and many_goals_per_s.
"""

import argparse
import asyncio
import json
import os
import shlex
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from statistics import median

import psutil

from benchmarks.harness import fresh_home, median_time, print_table
from covey import Client

TEXT = os.urandom(512).hex()


def step(name, needs=()):
    return {"id": name, "capability": "echo", "args": {"text": TEXT}, "needs": list(needs)}


def chain(length):
    return [step(f"s{n}", [f"s{n - 1}"] if n else []) for n in range(length)]


def fan(width, head=()):
    leaves = [step(f"s{n}", head) for n in range(width)]
    return [*map(step, head), *leaves, step("join", [leaf["id"] for leaf in leaves])]


async def run(covey, steps):
    outcome = await (await covey.submit(plan={"steps": steps})).result()
    assert outcome.status == "succeeded" and len(outcome.steps) == len(steps), outcome.error
    return outcome


async def many(covey, goals=200):
    steps = fan(5, ["head"])
    await asyncio.gather(*(run(covey, steps) for _ in range(goals)))


@asynccontextmanager
async def workers(covey, count) -> AsyncIterator[None]:
    command = [sys.executable, "-m", "benchmarks.runtime_worker"]
    started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(count)]
    try:
        while not {p.pid for p in started} <= {card.pid for card in await covey.agents()}:
            await asyncio.sleep(0.1)
        await asyncio.sleep(1.1)  # Until the coordinator has read the registry again.
        yield
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


async def throughput(covey, peers):
    async with workers(covey, 1):
        await many(covey, 20)
        long, wide = chain(50), fan(1000)
        ours = [
            await median_time(lambda: run(covey, long), 7) * 1000 / 50,
            1000 / await median_time(lambda: run(covey, wide), 5),
            200 / await median_time(lambda: many(covey), 5),
        ]
    rows = [["Covey", f"{ours[0]:.2f}", f"{ours[1]:,.0f}", f"{ours[2]:,.0f}", ""]]
    for name, _, command in (peer.partition("=") for peer in peers):
        printed = await asyncio.to_thread(subprocess.check_output, shlex.split(command), text=True)
        figures = json.loads(printed.splitlines()[-1])
        ms, steps, goals = (
            figures[k] for k in ("chain_ms_per_step", "fan_steps_per_s", "many_goals_per_s")
        )
        lead = f"{ms / ours[0]:.1f}x / {ours[1] / steps:.1f}x / {ours[2] / goals:.1f}x"
        rows.append([name, f"{ms:.2f}", f"{steps:,.0f}", f"{goals:,.0f}", lead])
    print_table(["System", "CHAIN ms/step", "FAN steps/s", "MANY goals/s", "Covey's lead"], rows)


async def scaling(covey, _):
    rows, alone = [], None
    for count in (1, 4, 16):
        pauses = [
            {"id": f"s{n}", "capability": "pause", "args": {"seconds": 0.2}}
            for n in range(20 * count)
        ]
        async with workers(covey, count):
            rate = len(pauses) / await median_time(lambda steps=pauses: run(covey, steps), 1)
        alone = alone or rate
        rows.append([count, f"{rate:.1f}", f"{rate / count / alone:.0%}"])
    print_table(["Workers, one 200 ms step at a time", "Steps/s", "Efficiency"], rows)


async def limits(covey, _):
    large = [{"id": "a", "capability": "fill", "args": {"size": 50 << 20}}]
    plans = {
        "10,000 parallel steps": fan(10_000),
        "10,000 dependent steps": chain(10_000),
        "A 50 MB result": large,
    }
    async with workers(covey, 1):
        rows = [
            [name, f"{await median_time(lambda s=steps: run(covey, s), 1):.1f}"]
            for name, steps in plans.items()
        ]
    print_table(["One goal", "Seconds"], rows)


async def soak(covey, _):
    """200 goals each second. A row has the medians of 50 seconds."""
    async with workers(covey, 1):
        pids = {card.role: card.pid for card in await covey.agents()}
        coordinator, worker = (psutil.Process(pids[role]) for role in ("coordinator", "bench"))
        server = next(p for p in coordinator.parent().children() if p.name() == "nats-server")
        samples = []
        for _ in range(550):
            second = asyncio.create_task(asyncio.sleep(1))
            await many(covey)
            latency = await median_time(lambda: run(covey, fan(5, ["head"])), 1)
            memory = (p.memory_info().rss >> 20 for p in (coordinator, worker, server))
            samples.append([latency * 1000, *memory])
            await second
    assert len(await covey.goals()) == len(samples) * 201
    rows = [
        [
            f"{end * 200:,}",
            *(round(median(c), 1) for c in zip(*samples[end - 50 : end], strict=True)),
        ]
        for end in range(50, len(samples) + 1, 50)
    ]
    print_table(["Goals so far", "One goal, ms", "Coordinator MB", "Worker MB", "Server MB"], rows)


PARTS = {part.__name__: part for part in (throughput, scaling, limits, soak)}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["throughput", "scaling", "limits"])
    parser.add_argument("--peer", action="append", default=[])
    options = parser.parse_args()
    for name in options.parts:
        with fresh_home():
            async with Client() as covey:
                await PARTS[name](covey, options.peer)


if __name__ == "__main__":
    asyncio.run(main())
