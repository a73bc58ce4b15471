"""Reads the index and outside sources."""
