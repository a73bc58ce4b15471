"""One file by itself. `extract` runs its language's queries, and gives its `Facts`."""
