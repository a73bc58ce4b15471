"""Runs one command in confinement. Knows nothing of trees, goals or the bus."""
