"""Model-written summaries of definitions. They were paid for, so they are kept beside memories."""

from covey_bus.bus import Bus

FORMAT = 1


class Summaries:
    """By the digest of the code that each describes."""

    def __init__(self, bus: Bus, repo: str) -> None:
        self._bucket, self._prefix = bus.bucket("memories"), f"{repo}.summary{FORMAT}."

    async def read(self) -> dict[str, str]:
        items = await self._bucket.items(self._prefix)
        return {key.removeprefix(self._prefix): text.decode() for key, text in items.items()}

    async def put(self, digest: str, summary: str) -> None:
        await self._bucket.put(self._prefix + digest, summary.encode(errors="replace"))
