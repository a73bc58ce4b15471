"""Which ignored files a command in the sandbox may use. Pure."""

from collections.abc import Iterable

from covey_agents.workspace.names import any_of, folders_above

STAGING_PREFIX = ".covey-apply-"
DEPENDENCIES = any_of("node_modules .venv .tox .nox")
CACHES = any_of("__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis")
CLUTTER = any_of("*.pyc *.pyo *.log *.swp *.orig *.bak *~ .DS_Store .coverage .idea .vscode .cache")
# What tools leave beside the sources. It enters no patch, even where nothing ignores it.
RESIDUE = any_of("*.pyc *.pyo .coverage .coverage.* *.egg-info .eslintcache *.tsbuildinfo")
COMPILED = any_of("*.so *.so.* *.dylib *.pyd *.node")


def choose_products(ignored: Iterable[str], withheld: Iterable[str]) -> list[str]:
    """The fewest paths that cover what is ignored and none of what is withheld, best first."""
    secret = set(withheld)
    tainted = secret.union(*map(folders_above, secret))
    usable = {path for path in ignored if path not in tainted}
    outermost = (path for path in usable if usable.isdisjoint(folders_above(path)))
    return sorted((path for path in outermost if not CLUTTER.match(_name(path))), key=_rank)


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _rank(path: str) -> tuple[bool, bool, int, str]:
    needed = DEPENDENCIES.match(_name(path)) or COMPILED.match(_name(path))
    return not needed, not path.endswith("/"), path.count("/"), path
