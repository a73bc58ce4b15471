"""Folders that hold a tree for commands to run in, and what a goal builds beside it."""
