"""Snapshots of the user's files, in Covey's own git object store."""
