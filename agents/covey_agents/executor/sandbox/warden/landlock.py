"""Landlock: which files the command may open, and whom it may signal."""

import os
import stat
import struct

from covey_agents.executor.sandbox.warden import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from covey_agents.executor.sandbox.warden.orders import Rules

# Earlier versions cannot stop a command from truncating any file of the user's.
OLDEST_ABI, OLDEST_KERNEL = 3, "6.2"

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
REMOVE_FILE, MAKE_CHAR, MAKE_REG, MAKE_BLOCK, TRUNCATE = 1 << 5, 1 << 6, 1 << 8, 1 << 11, 1 << 14
EVERY_RIGHT = (1 << 15) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS = 1, 2
ASK_VERSION, RULE_PATH_BENEATH = 1, 1


def abi() -> int:
    """The kernel's Landlock version; 0 if it has none."""
    try:
        return kernel.syscall("landlock_create_ruleset", None, 0, ASK_VERSION)
    except OSError:
        return 0


def scopes(version: int) -> bool:
    """Whether Landlock itself can keep signals and abstract sockets inside."""
    return version >= 6


def restrict(rules: "Rules") -> None:
    scope = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS if scopes(rules["abi"]) else 0
    ruleset = _ruleset(EVERY_RIGHT, scope)
    for paths, rights in (
        (rules["read"], EXECUTE | READ_FILE | READ_DIR),
        (rules["browse"], READ_DIR),
        (rules["write"], EVERY_RIGHT & ~(MAKE_CHAR | MAKE_BLOCK)),
        (rules["devices"], READ_FILE | WRITE_FILE | TRUNCATE),
        (rules["shared_memory"], READ_FILE | WRITE_FILE | TRUNCATE | MAKE_REG | REMOVE_FILE),
    ):
        for path in paths:
            _allow(ruleset, path, rights)
    kernel.syscall("landlock_restrict_self", ruleset, 0)


def hide_abstract_sockets() -> None:
    """They belong to the network namespace, which a command with network shares with the host."""
    if scopes(abi()):
        kernel.forgo_new_privileges()
        kernel.syscall("landlock_restrict_self", _ruleset(0, SCOPE_ABSTRACT_SOCKETS), 0)


def _ruleset(rights: int, scope: int) -> int:
    attributes = struct.pack("QQQ", rights, 0, scope)
    return kernel.syscall("landlock_create_ruleset", attributes, len(attributes), 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        # A link is judged by where it leads, so it must not lend its rights to its target.
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    mode = os.fstat(descriptor).st_mode
    rights = rights if stat.S_ISDIR(mode) else rights & FILE_RIGHTS
    if rights and not stat.S_ISLNK(mode):
        rule = struct.pack("=Qi", rights, descriptor)
        kernel.syscall("landlock_add_rule", ruleset, RULE_PATH_BENEATH, rule, 0)
    os.close(descriptor)
