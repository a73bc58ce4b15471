"""Makes calls for a command under Landlock, if they stay inside its sandbox.

Landlock gives no private network and does not guard a file's mode, owner or times. The broker
copies a call's arguments, checks the copy and acts on the copy, so a command cannot swap them.
"""

# pathlib is slow to import.
# ruff: noqa: PTH101, PTH115, PTH118

import _thread
import ctypes
import errno
import os
import socket
import struct

from covey_agents.executor.sandbox.warden import family, kernel, seccomp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from covey_agents.executor.sandbox.warden.orders import Orders

RECEIVE, SEND, STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102
NOTIFICATION = struct.Struct("=QII i I Q 6Q")
LET_KERNEL_GO_ON = 1
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
MAX_PATH, MAX_ADDRESS, TIMES_BYTES = 4096, 128, 32
TCP_LISTEN = b"0A"
IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
NAMES = {number: name for name, number in kernel.NUMBERS.items()}


def serve(from_command: socket.socket, orders: "Orders") -> None:
    for listener in socket.recv_fds(from_command, 1, 1)[1]:
        Broker(listener, orders["rules"]["write"], orders["network"]).run()


class Call:
    """A system call that a thread of the command is waiting in."""

    def __init__(self, listener: int, notification: bytes) -> None:
        self._listener = listener
        self._id, self.thread, _, number, _, _, *self.args = NOTIFICATION.unpack(notification)
        self.name = NAMES[number]

    def integer(self, index: int) -> int:
        return ctypes.c_int(self.args[index]).value

    def memory(self, index: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            # Otherwise the id may by now be another process's.
            kernel.call("ioctl", self._listener, STILL_WAITING, struct.pack("Q", self._id))
            return os.pread(memory, size, self.args[index])
        finally:
            os.close(memory)

    def text(self, index: int) -> bytes:
        return self.memory(index, MAX_PATH).partition(b"\0")[0] if self.args[index] else b""

    def socket(self) -> int:
        process = family.read_proc(f"{self.thread}/status").partition(b"\nTgid:")[2].split()[0]
        return kernel.borrow_descriptor(int(process), self.integer(0))

    def open(self, folder: int, path: bytes, flags: int = 0) -> int:
        """Finds a file as the caller's `openat` would."""
        own = b"/proc/%d/" % self.thread
        if path.startswith(b"/proc/self/"):
            path = own + path.removeprefix(b"/proc/self/")
        nofollow = os.O_NOFOLLOW if path and flags & AT_SYMLINK_NOFOLLOW else 0
        start = own + (b"cwd" if folder == AT_FDCWD else b"fd/%d" % folder)
        return os.open(os.path.join(start, path) if path else start, os.O_PATH | nofollow)

    def answer(self, error: int = 0, flags: int = 0) -> None:
        try:
            kernel.call(
                "ioctl", self._listener, SEND, struct.pack("QqiI", self._id, 0, -error, flags)
            )
        except OSError:
            return  # The caller was killed meanwhile.


class Broker:
    def __init__(self, listener: int, writable: list[str], network: bool) -> None:
        self._listener, self._network = listener, network
        self._writable = tuple(f"{folder}/" for folder in writable)
        self._own_sockets: set[int] = set()
        self._own_abstract_names: dict[bytes, int] = {}

    def run(self) -> None:
        while True:
            buffer = ctypes.create_string_buffer(NOTIFICATION.size)
            try:
                kernel.call("ioctl", self._listener, RECEIVE, buffer)
            except (FileNotFoundError, InterruptedError):
                continue
            call = Call(self._listener, buffer.raw)
            if call.name == "connect":  # It may block until another call has been answered.
                _thread.start_new_thread(self._answer, (call,))
            else:
                self._answer(call)

    def _answer(self, call: Call) -> None:
        try:
            if call.name in seccomp.SIGNAL_CALLS.split():
                return self._signal(call)
            if call.name in ("connect", "listen"):
                return self._use_socket(call)
            self._change_metadata(call)
        except Exception as error:
            return call.answer(getattr(error, "errno", None) or errno.EINVAL)
        return call.answer()

    def _signal(self, call: Call) -> None:
        target = call.integer(0)
        if target == 0 or family.includes(target):
            call.answer(flags=LET_KERNEL_GO_ON)
        else:
            call.answer(errno.ESRCH)

    def _change_metadata(self, call: Call) -> None:
        flags_at = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}
        flags = call.integer(flags_at[call.name]) if call.name in flags_at else 0
        if call.name in ("fchmod", "fchown"):
            file, value = call.open(call.integer(0), b""), 1
        elif call.name in ("chmod", "chown", "lchown"):
            flags = AT_SYMLINK_NOFOLLOW if call.name == "lchown" else 0
            file, value = call.open(AT_FDCWD, call.text(0), flags), 1
        else:
            file, value = call.open(call.integer(0), call.text(1), flags), 2
        try:
            path = self._inside(file)
            if "chmod" in call.name:
                os.chmod(path, call.integer(value) & 0o1777)
            elif "chown" in call.name:
                os.chown(path, call.integer(value), call.integer(value + 1))
            else:
                times = call.memory(value, TIMES_BYTES) if call.args[value] else None
                kernel.call("utimensat", AT_FDCWD, path.encode(), times, 0)
        finally:
            os.close(file)

    def _use_socket(self, call: Call) -> None:
        address = (
            call.memory(1, min(call.integer(2), MAX_ADDRESS)) if call.name == "connect" else b""
        )
        is_local = address[:2] == struct.pack("H", socket.AF_UNIX)
        try:
            descriptor = call.socket()
        except PermissionError:
            # A container forbids borrowing. Then it is the approved network, or nothing.
            if self._network and not is_local:
                return call.answer(flags=LET_KERNEL_GO_ON)
            raise
        try:
            if call.name == "listen":
                self._listen(descriptor, call.integer(1))
            elif is_local:
                self._connect_locally(call, descriptor, address)
            else:
                if not self._network:
                    self._require_own_port(address)
                kernel.call("connect", descriptor, address, len(address))
        finally:
            os.close(descriptor)
        return call.answer()

    def _listen(self, descriptor: int, backlog: int) -> None:
        with socket.socket(fileno=os.dup(descriptor)) as server:
            inode = os.fstat(descriptor).st_ino
            option = (socket.SOL_SOCKET, socket.SO_BINDTODEVICE)
            if server.family == socket.AF_UNIX:
                if isinstance(name := server.getsockname(), bytes):
                    self._own_abstract_names[name] = inode
            elif not self._network and server.getsockopt(*option, 16).rstrip(b"\0") != b"lo":
                server.setsockopt(*option, b"lo")
            self._own_sockets.add(inode)
            server.listen(backlog)

    def _connect_locally(self, call: Call, descriptor: int, address: bytes) -> None:
        kind, name = address[:2], address[2:]
        if name.startswith(b"\0"):
            inode = self._own_abstract_names.get(name)
            if not inode or b" %d @" % inode not in family.read_proc("net/unix"):
                raise OSError(errno.ECONNREFUSED, "not the command's own socket")
            kernel.call("connect", descriptor, address, len(address))
            return
        file = call.open(AT_FDCWD, name.partition(b"\0")[0])
        try:
            address = kind + self._inside(file).encode() + b"\0"
            kernel.call("connect", descriptor, address, len(address))
        finally:
            os.close(file)

    def _require_own_port(self, address: bytes) -> None:
        if not _is_loopback(address):
            raise OSError(errno.ENETUNREACH, "no network")
        listeners = _listeners(int.from_bytes(address[2:4]))
        if not listeners or not listeners <= self._own_sockets:
            raise OSError(errno.ECONNREFUSED, "not the command's own port")

    def _inside(self, file: int) -> str:
        """A path that names exactly this open file, if the command may write to it."""
        path = f"/proc/self/fd/{file}"
        if not f"{os.readlink(path)}/".startswith(self._writable):
            raise OSError(errno.EACCES, "outside the sandbox")
        return path


def _is_loopback(address: bytes) -> bool:
    if address[:2] == struct.pack("H", socket.AF_INET6):
        host = address[8:24]
        if not host.startswith(IPV4_IN_IPV6):
            return host in (bytes(16), bytes(15) + b"\1")
        host = host.removeprefix(IPV4_IN_IPV6)
    else:
        host = address[4:8]
    return host == bytes(4) or host.startswith(b"\x7f")


def _listeners(port: int) -> set[int]:
    """The inodes of the machine's TCP sockets that listen on a port."""
    tables = family.read_proc("net/tcp") + family.read_proc("net/tcp6")
    rows = map(bytes.split, tables.splitlines())
    return {int(r[9]) for r in rows if r[3] == TCP_LISTEN and r[1].endswith(b":%04X" % port)}
