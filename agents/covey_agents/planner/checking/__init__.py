"""Judges a tree: by a command, and against a goal's success criteria."""
