"""Files that the user hands to a goal, beside the repository."""

import mimetypes
from pathlib import Path

from covey_bus.bus import Bus
from covey_protocol.errors import Code, CoveyError
from covey_protocol.scope import Attachment

MAX_BYTES = 20 << 20


async def upload(bus: Bus, path: Path) -> Attachment:
    if not path.is_file():
        cause = "it is not a file" if path.exists() else "no such file"
        raise CoveyError(Code.INVALID_INPUT, f"cannot attach {path}: {cause}")
    if path.stat().st_size > MAX_BYTES:
        raise CoveyError(Code.TOO_LARGE, f"cannot attach {path}: over {MAX_BYTES >> 20} MB")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise CoveyError(Code.INVALID_INPUT, f"cannot attach {path}: {error.strerror}") from None
    media_type = mimetypes.guess_type(path.name)[0] or "text/plain"
    return Attachment(path.name, media_type, await bus.blobs.put(data))
