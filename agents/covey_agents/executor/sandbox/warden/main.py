"""The warden's life. Its stdin is a lifeline: when that closes, the command ends."""

import _thread
import marshal
import os
import resource
import select
import sys

from covey_agents.executor.sandbox.warden import family

TYPE_CHECKING = False
if TYPE_CHECKING:
    from socket import socket
    from typing import NoReturn

    from covey_agents.executor.sandbox.warden.orders import Orders

LINUX = sys.platform == "linux"
WATCH_SECONDS = 0.2
THREADS_PER_PROCESS = 8
BEGAN_DESCRIPTOR = 3


def main() -> "NoReturn":
    if LINUX:
        from covey_agents.executor.sandbox.warden import kernel

        kernel.adopt_orphans()
    orders: Orders = marshal.load(sys.stdin.buffer)
    ours = theirs = None
    if "rules" in orders:
        import socket

        # The warden acts for the command, so it must have no more power than the command.
        kernel.drop_capabilities()
        ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        _become_command(orders, theirs)
    if ours and theirs:
        from covey_agents.executor.sandbox.warden import broker

        theirs.close()
        _thread.start_new_thread(broker.serve, (ours, orders))
    _thread.start_new_thread(_watch, (child, orders))
    while (ended := os.wait())[0] != child:
        pass
    family.end(child)
    code = os.waitstatus_to_exitcode(ended[1])
    os._exit(code if code >= 0 else 128 - code)


def _watch(child: int, orders: "Orders") -> None:
    try:
        while not select.select([sys.stdin], [], [], WATCH_SECONDS)[0]:
            if limit := family.broken_limit(orders["processes"], orders["memory_bytes"]):
                os.write(orders["report"], f"{limit}\n".encode())
                break
    finally:
        family.kill(child)


def _become_command(orders: "Orders", to_broker: "socket | None") -> "NoReturn":
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(orders["cwd"])
        _set_limits(orders)
        if LINUX:
            _confine(orders, to_broker)
        os.dup2(orders["report"], BEGAN_DESCRIPTOR)
        os.closerange(BEGAN_DESCRIPTOR + 1, orders["last_descriptor"] + 1)
        family.restore_signals()
        os.execve(orders["argv"][0], orders["argv"], orders["env"])
    except BaseException as error:
        os.write(2, f"{error}\n".encode(errors="replace"))
    os._exit(125)


def _confine(orders: "Orders", to_broker: "socket | None") -> None:
    from covey_agents.executor.sandbox.warden import kernel, landlock

    kernel.volunteer_for_oom_killer()
    if "overlays" in orders:
        kernel.leave_keyring()
        kernel.mount_overlays(orders["overlays"])
        if orders["network"]:
            landlock.hide_abstract_sockets()
    elif to_broker:
        import socket

        from covey_agents.executor.sandbox.warden import seccomp

        landlock.restrict(orders["rules"])
        listener = seccomp.install(orders["network"], landlock.scopes(orders["rules"]["abi"]))
        socket.send_fds(to_broker, [b"."], [listener])
    kernel.die_with_parent()


def _set_limits(orders: "Orders") -> None:
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: orders["file_bytes"]}
    if LINUX:
        # Holds a fork bomb until the next look. It counts threads, and all of the user's.
        room = orders["processes"] * THREADS_PER_PROCESS
        limits[resource.RLIMIT_NPROC] = family.threads_on_machine() + room
    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        value = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (value, value))
