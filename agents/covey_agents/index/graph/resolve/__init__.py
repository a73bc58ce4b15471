"""From a token to what it means. Start at `names.Names.resolve`.

To resolve `a.b` is to know the value of `a`, which may take an import, a call's result or a base
class, and so more names. The parts of a `Resolver` therefore call one another.
"""
