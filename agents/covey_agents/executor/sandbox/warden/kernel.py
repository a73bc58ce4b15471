"""Linux calls that the standard library does not offer."""

# pathlib is slow to import.
# ruff: noqa: PTH108, PTH113, PTH123

import ctypes
import os
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from covey_agents.executor.sandbox.warden.orders import Overlay

MACHINES = ("x86_64", "aarch64")
MACHINE = os.uname().machine

# A call's number on each of MACHINES; None where it does not exist.
_NUMBERS = {
    "add_key": (248, 217),
    "chmod": (90, None),
    "chown": (92, None),
    "connect": (42, 203),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "file_setattr": (469, 469),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "landlock_add_rule": (445, 445),
    "landlock_create_ruleset": (444, 444),
    "landlock_restrict_self": (446, 446),
    "lchown": (94, None),
    "listen": (50, 201),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "pidfd_getfd": (438, 438),
    "pidfd_open": (434, 434),
    "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "seccomp": (317, 277),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
NUMBERS = {
    name: number
    for name, numbers in _NUMBERS.items()
    for machine, number in zip(MACHINES, numbers, strict=True)
    if machine == MACHINE and number is not None
}

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_NOSUID, MS_NODEV, MS_REC, MS_PRIVATE = 2, 4, 0x4000, 0x40000
CAPABILITY_VERSION = 0x20080522
KEYCTL_JOIN_SESSION_KEYRING = 1
SIGKILL = 9

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: object) -> int:
    """Calls a function of the C library, and raises its error."""
    words = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result: int = getattr(_libc, function)(*words)
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}: {os.strerror(code)}")
    return result


def syscall(name: str, *args: object) -> int:
    if name not in NUMBERS:
        raise OSError(f"{name} is not known on {MACHINE}")
    return call("syscall", NUMBERS[name], *args)


def borrow_descriptor(pid: int, descriptor: int) -> int:
    process = syscall("pidfd_open", pid, 0)
    try:
        return syscall("pidfd_getfd", process, descriptor, 0)
    finally:
        os.close(process)


def adopt_orphans() -> None:
    call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    call("prctl", PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)


def forgo_new_privileges() -> None:
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_capabilities() -> None:
    # Without the first, root would get its capabilities back at the next exec.
    forgo_new_privileges()
    call("capset", struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24))


def leave_keyring() -> None:
    try:
        syscall("keyctl", KEYCTL_JOIN_SESSION_KEYRING, None)
    except OSError:
        return  # No keyrings here, for the command either.


def volunteer_for_oom_killer() -> None:
    try:
        _write("/proc/self/oom_score_adj", "1000")
    except OSError:
        return  # Some containers forbid it; the memory limit still holds.


def mount_overlays(overlays: "list[Overlay]") -> None:
    """Mounts them where only this process and its children can see them.

    Bubblewrap has overlays of its own only from 0.11, and syncs the whole disk to unmount one.
    """
    if not overlays:
        return
    _enter_mount_namespace()
    for overlay in overlays:
        # By descriptor, since a path may hold the commas and colons that separate options.
        folders = (overlay["target"], overlay["lower"], overlay["upper"], overlay["work"])
        staged, lower, upper, work = (
            f"/proc/self/fd/{os.open(path, os.O_PATH)}" for path in folders
        )
        options = f"lowerdir={staged}:{lower},upperdir={upper},workdir={work},userxattr,volatile"
        target = os.fsencode(overlay["target"])
        call("mount", b"overlay", target, b"overlay", MS_NOSUID | MS_NODEV, options.encode())
        for path in overlay["remove"]:
            if os.path.realpath(path) == path and os.path.isfile(path):
                os.unlink(path)


def _enter_mount_namespace() -> None:
    uid, gid = os.getuid(), os.getgid()
    try:
        call("unshare", CLONE_NEWNS)
    except PermissionError:
        call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{uid} {uid} 1")
        _write("/proc/self/gid_map", f"{gid} {gid} 1")
    call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())
