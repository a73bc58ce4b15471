"""What the CLI says of itself, and what it loads to start."""

import pkgutil

from covey.cli import commands

HEAVY = ("numpy", "pydantic", "rich", "structlog", "yaml", "markdown_it")


def test_the_help_lists_every_command_once(covey):
    lines = covey("help").stdout.splitlines()
    listed = [line.split()[0] for line in lines if line.startswith("  ") and line[2].islower()]
    modules = pkgutil.iter_modules(commands.__path__)
    names = sorted(module.name.replace("_", "-") for module in modules)
    assert sorted(name for name in listed if name in names) == names
    assert covey("help", "memory", "add").stdout.startswith("Usage: covey memory add")


def test_a_question_loads_nothing_heavy(covey, make_repo):
    repo = make_repo({"a.py": "x = 1\n"})
    covey("index", cwd=repo)
    traced = covey("ask", "x", cwd=repo, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in traced.splitlines()}
    assert "covey.client" in loaded and loaded.isdisjoint(HEAVY)
