"""Where a bus is, and how to be let in."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    """One server, or several with commas between."""
    shared: bool = True
    """False for a local stack, whose processes all have the same state folder."""
    options: dict[str, Any] = field(default_factory=dict, repr=False)
    """Credentials and TLS, as `nats.connect` takes them."""
    creates_layout: bool = True
    """False if these credentials may not create streams: a coordinator has to come first."""
    role: str | None = None
    """The one role that these credentials can act as, if they are limited to one."""

    @property
    def servers(self) -> list[str]:
        return [
            url if "://" in url else f"nats://{url}" for url in self.url.replace(",", " ").split()
        ]

    def __str__(self) -> str:
        """The servers without any secret that their URLs hold."""
        parts = map(urlsplit, self.servers)
        return ",".join(f"{p.scheme}://{p.netloc.rpartition('@')[2]}" for p in parts)
