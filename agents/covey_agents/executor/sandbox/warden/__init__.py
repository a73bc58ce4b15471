"""The small process that confines one command, watches it, and ends all that it started.

It starts once per command, so it imports no more of the standard library than it must, and
nothing else of Covey.
"""
