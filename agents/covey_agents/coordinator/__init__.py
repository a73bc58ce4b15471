"""Accepts goals and drives each one to its end."""
