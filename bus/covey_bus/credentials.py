"""A credentials file: Covey's own, which is all that a machine needs to join, or one of NATS's."""

import re
import ssl
from collections import UserString
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from covey_bus.address import Address
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import VERSION, check_version
from covey_protocol.subjects import COORDINATOR
from covey_protocol.typed import typed

MAX_FILE_BYTES = 1 << 20
USER_SEED = re.compile(r"\bSU[A-Z2-7]{56}\b")
USER_JWT = re.compile(r"\bey[\w-]+\.[\w-]+\.[\w-]+")


class Credentials(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Paths are relative to the file that holds them."""

    v: int = 0
    role: str | None = None
    """What the server lets these credentials do. Absent if they may do everything."""
    url: str | None = None
    inbox_prefix: str | None = None
    nkey_seed: str | None = None
    jwt: str | None = None
    creds_file: str | None = None
    token: str | None = None
    user: str | None = None
    password: str | None = None
    ca: str | None = None
    """The certificate that signed the servers', as PEM."""
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def encode(self) -> bytes:
        current = msgspec.structs.replace(self, v=VERSION)
        return msgspec.json.format(msgspec.json.encode(current), indent=2) + b"\n"


def read_credentials(path: Path) -> Credentials:
    text = _read(path).strip()
    if not text.startswith("{"):
        return _nats_credentials(path, text)
    try:
        values = msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise _invalid(path, str(error)) from None
    if isinstance(values.get("v"), int):
        check_version(values["v"])
    return typed(values, Credentials, Code.INVALID_CONFIG, str(path))


def address_from(path: Path, url: str | None = None) -> Address:
    """`url` wins over the one in the file."""
    given = read_credentials(path)
    if not (url := url or given.url):
        raise _invalid(path, "it names no server, so set COVEY_NATS_URL too")
    if given.inbox_prefix is not None and not given.inbox_prefix.startswith("_INBOX"):
        raise _invalid(path, "inbox_prefix must start with _INBOX")
    keys = read_credentials(path.parent / given.creds_file) if given.creds_file else given
    options = {
        "inbox_prefix": given.inbox_prefix,
        "token": given.token,
        "user": given.user,
        "password": given.password,
        "tls": _tls(path, given),
        **_signing(path, keys),
    }
    return Address(
        url,
        options={name: value for name, value in options.items() if value is not None},
        creates_layout=given.role in (None, COORDINATOR),
        role=given.role,
    )


def _nats_credentials(path: Path, text: str) -> Credentials:
    seed, jwt = USER_SEED.search(text), USER_JWT.search(text)
    if seed is None:
        raise _invalid(path, "neither Covey's credentials nor a NATS .creds or .nk file")
    return Credentials(nkey_seed=seed[0], jwt=jwt[0] if jwt else None)


def _signing(path: Path, keys: Credentials) -> dict[str, Any]:
    if keys.nkey_seed is None:
        return {}
    if not USER_SEED.fullmatch(keys.nkey_seed):
        raise _invalid(path, "nkey_seed is not a NATS user's seed")
    if keys.jwt is None:
        return {"nkeys_seed_str": keys.nkey_seed}
    # Laid out afresh: the library hangs or signs wrongly on a file with other line ends.
    text = f"BEGIN NATS USER JWT\n{keys.jwt}\nBEGIN USER NKEY SEED\n{keys.nkey_seed}\n"
    return {"user_credentials": UserString(text)}


def _tls(path: Path, given: Credentials) -> ssl.SSLContext | None:
    if not (given.ca or given.ca_file or given.cert_file):
        return None
    authority = _read(path.parent / given.ca_file) if given.ca_file else given.ca
    try:
        context = ssl.create_default_context(cadata=authority)
        if given.cert_file:
            key = path.parent / given.key_file if given.key_file else None
            context.load_cert_chain(path.parent / given.cert_file, key, password="")
    except (OSError, TypeError, ValueError) as error:
        raise _invalid(path, f"cannot load its certificates: {error}") from None
    return context


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise _invalid(path, getattr(error, "strerror", None) or "not a text file") from None
    if len(text) > MAX_FILE_BYTES:
        raise CoveyError(Code.TOO_LARGE, f"{path}: larger than {MAX_FILE_BYTES} bytes")
    return text


def _invalid(path: Path, problem: str) -> CoveyError:
    return CoveyError(Code.INVALID_CONFIG, f"{path}: {problem}")
