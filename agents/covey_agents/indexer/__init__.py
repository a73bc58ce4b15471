"""Writes the index and the memories."""
