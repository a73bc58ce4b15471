"""Talks to the model: the ReAct loop, and the answer from several steps."""
