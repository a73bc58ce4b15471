"""The folder that `covey cluster` keeps. Each machine gets only its own part of it."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
import nkeys  # type: ignore[import-untyped]

from covey.cluster import certificates
from covey.cluster.certificates import Pair
from covey.cluster.permissions import PEOPLE, inbox_prefix
from covey.cluster.roster import Member, Node, Roster
from covey.cluster.server_config import USERS_FILE, node_config, users_config
from covey_agents.workspace.disk import io_errors, locked, replace_file
from covey_bus.credentials import Credentials
from covey_protocol import keys
from covey_protocol.capability import BUILT_IN_ROLES
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import VERSION, check_version
from covey_protocol.subjects import CONTROL, SHARED
from covey_protocol.typed import did_you_mean


class ClusterFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.server = path, path / "server"
        self._roster = path / "cluster.json"
        self._authority = path / "authority"

    def credentials(self, name: str) -> Path:
        return self.path / "credentials" / f"{name}.json"

    def create(self, nodes: Sequence[Node], aliases: Sequence[str], sync: bool) -> Roster:
        if len(set(nodes)) != len(nodes) or len(nodes) == 2:
            raise CoveyError(Code.INVALID_INPUT, "name one server, or three or more different ones")
        with io_errors(f"write {self.path}"):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(self.path.iterdir()):
                raise CoveyError(
                    Code.INVALID_INPUT, f"{self.path} is not empty; its keys would be lost"
                )
            roster = Roster(VERSION, list(nodes), f"r{secrets.token_hex(24)}", sync, list(aliases))
            _write(self.path / ".gitignore", b"*\n")
            _write_pair(self._authority, "ca", certificates.new_authority())
            self._certify_servers(roster)
            for role in (*BUILT_IN_ROLES, *PEOPLE):
                self._enrol(roster, role, role, trusted=False)
            self._save(roster)
        return roster

    def add(self, name: str, role: str, trusted: bool) -> Path:
        for word in (name, role):
            _check_name(word)
        if role in (CONTROL, SHARED):
            raise CoveyError(Code.INVALID_INPUT, f"'{role}' cannot be a role")
        with self._changing() as roster:
            if name in roster.members:
                raise CoveyError(
                    Code.INVALID_INPUT, f"'{name}' is a member already; revoke it for a new key"
                )
            self._enrol(roster, name, role, trusted)
        return self.credentials(name)

    def revoke(self, name: str) -> None:
        with self._changing() as roster:
            if roster.members.pop(name, None) is None:
                hint = did_you_mean(name, roster.members)
                raise CoveyError(Code.INVALID_INPUT, f"no member is called {name!r}{hint}")
            self.credentials(name).unlink(missing_ok=True)

    def renew(self) -> None:
        """A new certificate for the servers, and the permissions that this version needs."""
        with self._changing() as roster:
            self._certify_servers(roster)

    def certify(self, name: str, hosts: Sequence[str]) -> Path:
        """For a service beside the bus, or its client. Returns the certificate's path."""
        _check_name(name)
        with self._changing():
            authority, folder = self._read_authority(), self.path / "certificates" / name
            _write_pair(folder, "tls", certificates.issue(authority, name, hosts))
            _write(folder / "ca.pem", authority.certificate)
        return folder

    def read(self) -> Roster:
        try:
            roster = msgspec.json.decode(self._roster.read_bytes(), type=Roster)
        except FileNotFoundError:
            raise CoveyError(
                Code.INVALID_INPUT, f"{self.path} holds no cluster: run `covey cluster init`"
            ) from None
        except (OSError, msgspec.DecodeError) as error:
            raise CoveyError(Code.INVALID_CONFIG, f"{self._roster}: {error}") from None
        check_version(roster.v)
        return roster

    @contextmanager
    def _changing(self) -> Iterator[Roster]:
        self.read()
        with io_errors(f"write {self.path}"), locked(self._authority / "lock"):
            yield (roster := self.read())
            self._save(roster)

    def _enrol(self, roster: Roster, name: str, role: str, trusted: bool) -> None:
        seed = nkeys.encode_seed(secrets.token_bytes(32), nkeys.PREFIX_BYTE_USER)
        roster.members[name] = Member(role, nkeys.from_seed(seed).public_key.decode(), trusted)
        credentials = Credentials(
            role=role,
            url=roster.url,
            inbox_prefix=inbox_prefix(name),
            nkey_seed=seed.decode(),
            ca=self._read_authority().certificate.decode(),
        )
        _write(self.credentials(name), credentials.encode())

    def _certify_servers(self, roster: Roster) -> None:
        authority = self._read_authority()
        _write_pair(self.server, "server", certificates.issue(authority, "Covey bus", roster.hosts))
        _write(self.server / "ca.pem", authority.certificate)

    def _read_authority(self) -> Pair:
        return Pair(*((self._authority / name).read_bytes() for name in ("ca.pem", "ca-key.pem")))

    def _save(self, roster: Roster) -> None:
        _write(self.server / USERS_FILE, users_config(roster).encode())
        for number in range(1, len(roster.nodes) + 1):
            # Written once, so that an operator's own settings there last.
            if not (config := self.server / f"nats-{number}.conf").exists():
                _write(config, node_config(roster, number).encode())
        _write(self._roster, msgspec.json.format(msgspec.json.encode(roster)) + b"\n")


def _check_name(word: str) -> None:
    if not keys.ASCII_NAME.fullmatch(word):
        raise CoveyError(
            Code.INVALID_INPUT, f"{word[:80]!r} cannot be a name: use letters, digits, _ and -"
        )


def _write_pair(folder: Path, name: str, pair: Pair) -> None:
    _write(folder / f"{name}-key.pem", pair.key)
    _write(folder / f"{name}.pem", pair.certificate)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, data, mode=0o600)
