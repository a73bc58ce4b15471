"""Finds the best sandbox that works here, by running a command in it."""

import asyncio
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from covey_agents import programs
from covey_agents.config.sandbox import SandboxSettings
from covey_agents.config.settings import Settings
from covey_agents.executor.sandbox import process
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Box, Mount
from covey_agents.executor.sandbox.view import system_view
from covey_agents.executor.sandbox.warden.orders import Overlay
from covey_protocol.errors import Code, CoveyError

PROBE_SECONDS = 30
# A setting, the value that forbids user namespaces, and how to allow them.
SWITCHES = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "install bubblewrap and load AppArmor's bwrap-userns-restrict profile, or run "
        "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "run `sudo sysctl kernel.unprivileged_userns_clone=1`",
    ),
    ("user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=15000`"),
)


async def probe(settings: Settings) -> Sandbox:
    """Fetches bubblewrap if need be. If nothing works, the result is named `none`."""
    wanted = settings.sandbox.backend
    if wanted == "none":
        fix = "remove sandbox.backend from your config.toml"
        return Sandbox("none", "the sandbox is turned off", fix)
    if sys.platform != "linux":
        fix = "run Covey, or just its executor, on Linux"
        return Sandbox("none", f"there is no sandbox for {sys.platform}", fix)
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    problems, fixes = [], []
    # Beside the checkouts, since overlays depend on the file system.
    with tempfile.TemporaryDirectory(prefix="probe-", dir=settings.home) as scratch:
        for name, attempt in (("bubblewrap", _bubblewrap), ("landlock", _landlock)):
            if wanted not in ("auto", name):
                continue
            try:
                found = await attempt(settings, Path(scratch))
            except CoveyError as error:
                problems.append(f"{name}: {error}")
                fixes.append(error.details or "install bubblewrap")
                continue
            detail = "; ".join([found.detail, *problems])
            return replace(found, detail=detail, fix=next(iter(fixes), found.fix))
    return Sandbox("none", "; ".join(problems), "; or ".join(fixes))


async def _bubblewrap(settings: Settings, scratch: Path) -> Sandbox:
    bwrap = await asyncio.to_thread(programs.provide, "bwrap", settings.home)
    version = ".".join(map(str, await asyncio.to_thread(programs.version_of, bwrap)))
    sandbox = Sandbox("bubblewrap", f"bubblewrap {version}", bwrap=bwrap)
    folders = [scratch / name for name in ("lower", "upper", "work", "target")]
    for folder in folders:
        folder.mkdir()
    lower, upper, work, target = map(str, folders)
    overlay = Overlay(lower=lower, upper=upper, work=work, target=target, remove=[])
    if settings.sandbox.overlay and not await _problem(sandbox, scratch, [overlay]):
        return replace(sandbox, overlays=True)
    if problem := await _problem(sandbox, scratch, []):
        raise CoveyError(Code.NO_SANDBOX, problem, _namespace_fix())
    return replace(sandbox, detail=f"{sandbox.detail}, with dependency folders read-only")


async def _landlock(settings: Settings, scratch: Path) -> Sandbox:
    from covey_agents.executor.sandbox.warden import kernel, landlock

    fix = f"use Linux {landlock.OLDEST_KERNEL} or later with Landlock enabled (lsm=landlock,...)"
    if (abi := landlock.abi()) < landlock.OLDEST_ABI:
        cause = f"version {abi} is too old" if abi else "the kernel does not offer it"
        raise CoveyError(Code.NO_SANDBOX, cause, fix)
    sandbox = Sandbox("landlock", f"Landlock {abi} with seccomp", abi=abi)
    if problem := await _problem(sandbox, scratch, []):
        raise CoveyError(Code.NO_SANDBOX, problem, fix)
    try:
        with open(os.devnull) as file:  # noqa: PTH123
            os.close(kernel.borrow_descriptor(os.getpid(), file.fileno()))
    except OSError:
        fix = "give the container the SYS_PTRACE capability"
        return replace(sandbox, detail=f"{sandbox.detail}, without loopback", fix=fix)
    return sandbox


async def _problem(sandbox: Sandbox, scratch: Path, overlays: list[Overlay]) -> str | None:
    mounts = [*system_view(), Mount("write", scratch)]
    box = Box(scratch, {}, mounts, overlays=overlays)
    state = process.Run.fresh(defaults := SandboxSettings())
    try:
        await process.run(sandbox, box, ": > proof", defaults, PROBE_SECONDS, state)
    except CoveyError as error:
        return error.message
    return f"a trial command failed: {state.stderr}".strip() if state.exit_code else None


def _namespace_fix() -> str:
    for name, forbidding, fix in SWITCHES:
        switch = Path("/proc/sys", name)
        if os.access(switch, os.R_OK) and switch.read_text().strip() == forbidding:
            return fix
    return (
        "allow unprivileged user namespaces (in Docker: --security-opt seccomp=unconfined "
        "--security-opt apparmor=unconfined --security-opt systempaths=unconfined)"
    )
