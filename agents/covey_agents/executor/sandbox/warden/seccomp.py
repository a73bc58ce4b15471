"""A seccomp filter for what Landlock leaves open. It refuses a call or hands it to the broker."""

import ctypes
import errno
import socket
import struct

from covey_agents.executor.sandbox.warden import kernel

Program = list[tuple[int, int, int, int]]

LOAD, AND, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT = 0, 4, 16
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
FIRST_X32_CALL = 0x40000000
SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE_RECV = 1, 1 << 3, 1 << 5
SOCKET_TYPE_MASK = 0xF
TIOCSTI, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR = 0x5412, 0x40086602, 0x401C5820

ALLOW: Program = [(RETURN, 0, 0, 0x7FFF0000)]
ASK_BROKER: Program = [(RETURN, 0, 0, 0x7FC00000)]

METADATA_CALLS = "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utimensat"
SIGNAL_CALLS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
XATTR_CALLS = (
    "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat"
)
# Ways around the broker, and the kernel's keyrings. Programs cope with their absence.
ABSENT_CALLS = "io_uring_setup utime utimes futimesat file_setattr add_key keyctl request_key"


def install(network: bool, signals_are_scoped: bool) -> int:
    """Filters this process and its descendants. Returns the descriptor that the broker serves."""
    absent = _refuse(errno.ENOSYS)
    program: Program = [
        (LOAD, 0, 0, ARCHITECTURE_AT),
        (JUMP_IF_EQUAL, 1, 0, ARCHITECTURES[kernel.MACHINE]),
        *absent,
        (LOAD, 0, 0, NUMBER_AT),
        (JUMP_IF_AT_LEAST, 0, 1, FIRST_X32_CALL),
        *absent,
    ]
    for names, verdict in _verdicts(network, signals_are_scoped).items():
        for name in filter(kernel.NUMBERS.__contains__, names.split()):
            program += [(JUMP_IF_EQUAL, 0, len(verdict), kernel.NUMBERS[name]), *verdict]
    program += ALLOW
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return kernel.syscall("seccomp", SET_MODE_FILTER, NEW_LISTENER | WAIT_KILLABLE_RECV, header)


def _verdicts(network: bool, signals_are_scoped: bool) -> dict[str, Program]:
    denied = _refuse(errno.EACCES)
    # A datagram names its destination on each send, where the broker does not look.
    connected: dict[int, Program] = {socket.SOCK_STREAM: ALLOW, socket.SOCK_SEQPACKET: ALLOW}
    local = _by_argument(1, connected, denied, SOCKET_TYPE_MASK)
    tcp = _by_argument(2, {0: ALLOW, socket.IPPROTO_TCP: ALLOW}, denied)
    internet = (
        ALLOW if network else _by_argument(1, {socket.SOCK_STREAM: tcp}, denied, SOCKET_TYPE_MASK)
    )
    families: dict[int, Program] = {
        socket.AF_UNIX: local,
        socket.AF_INET: internet,
        socket.AF_INET6: internet,
        socket.AF_NETLINK: _by_argument(2, {socket.NETLINK_ROUTE: ALLOW}, denied),
    }
    verdicts = {
        "socket socketpair": _by_argument(0, families, _refuse(errno.EAFNOSUPPORT)),
        f"connect listen {METADATA_CALLS}": ASK_BROKER,
        # With this flag, a send connects.
        "sendto sendmmsg": _by_argument(3, {0: ALLOW}, denied, socket.MSG_FASTOPEN),
        "sendmsg": _by_argument(2, {0: ALLOW}, denied, socket.MSG_FASTOPEN),
        "ioctl": _by_argument(
            1, dict.fromkeys((TIOCSTI, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR), denied), ALLOW
        ),
        "prlimit64": _by_argument(0, {0: ALLOW}, _refuse(errno.EPERM)),
        XATTR_CALLS: _refuse(errno.ENOTSUP),
        ABSENT_CALLS: _refuse(errno.ENOSYS),
    }
    if not signals_are_scoped:
        verdicts |= {SIGNAL_CALLS: ASK_BROKER, "pidfd_send_signal": _refuse(errno.ENOSYS)}
    return verdicts


def _refuse(code: int) -> Program:
    return [(RETURN, 0, 0, 0x50000 | code)]


def _by_argument(
    index: int, cases: dict[int, Program], otherwise: Program, mask: int = 0xFFFFFFFF
) -> Program:
    program: Program = [(LOAD, 0, 0, ARGUMENTS_AT + 8 * index), (AND, 0, 0, mask)]
    for value, verdict in cases.items():
        program += [(JUMP_IF_EQUAL, 0, len(verdict), value), *verdict]
    return program + otherwise
