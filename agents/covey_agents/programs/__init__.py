"""Finds the two programs that Covey runs, or provides them under its home without root."""

from covey_agents.programs.provision import find, provide, version_of

__all__ = ["find", "provide", "version_of"]
