"""Messages to bytes and back. One that is too big for NATS travels as a blob."""

import time
from typing import Any

import msgspec

from covey_bus.blobs import Blobs
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import VERSION, AnyMessage, Message, Spilled, decode

MAX_INLINE_BYTES = 256 << 10
MAX_MESSAGE_BYTES = 256 << 20


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__fspath__") or isinstance(value, str):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


_encoder = msgspec.json.Encoder(enc_hook=_plain)


def to_json(value: Any) -> bytes:
    try:
        return _encoder.encode(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise CoveyError(Code.INVALID_INPUT, f"cannot be sent as JSON: {error}") from None


def encode(message: Message) -> bytes:
    message.v, message.at = VERSION, time.time()
    return to_json(message)


class Codec:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    async def pack(self, message: Message) -> bytes:
        data = encode(message)
        if len(data) <= MAX_INLINE_BYTES:
            return data
        if len(data) > MAX_MESSAGE_BYTES:
            raise CoveyError(
                Code.TOO_LARGE,
                f"{len(data)} bytes is over the limit of {MAX_MESSAGE_BYTES} a message",
            )
        return encode(Spilled(digest=await self._blobs.put(data)))

    async def unpack(self, data: bytes) -> AnyMessage:
        message = decode(data)
        if isinstance(message, Spilled):
            return decode(await self._blobs.get(message.digest))
        return message
