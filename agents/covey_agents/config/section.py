"""The base of every table in a config file, and the kinds of value that several have."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(gt=0)]
Url = Annotated[str, Meta(pattern=r"^https?://\S+\Z")]


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass
