"""Covey's public Python API."""
