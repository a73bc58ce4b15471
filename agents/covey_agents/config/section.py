"""The base of every table in a config file."""

from msgspec import Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass
