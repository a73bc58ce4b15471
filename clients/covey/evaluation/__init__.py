"""`covey eval`: runs goals against hidden checks, to compare models on one's own code."""
