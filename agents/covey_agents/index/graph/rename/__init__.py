"""`rename_symbol`. Start at `renaming.rename`."""
