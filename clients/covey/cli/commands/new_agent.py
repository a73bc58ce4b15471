"""Start a plug-in agent of your own, with its tests."""

from pathlib import Path
from string import Template

import click

from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey_protocol import keys
from covey_protocol.capability import BUILT_IN_ROLES
from covey_protocol.errors import Code, CoveyError
from covey_protocol.subjects import RESERVED_ROLES

FILES = {
    "${module}.py": '''\
"""The $role agent. While `python $module.py` runs, plans and models can use it."""

from covey import Agent, Context, Snapshot

agent = Agent("$role")


@agent.capability(effect="read")
async def $capability(ctx: Context, marker: str = "TODO") -> list[str]:
    """List the lines that hold a marker, as path:line."""
    snapshot = await Snapshot.of(ctx)
    paths = snapshot.paths()
    ctx.progress(f"reading {len(paths)} files")
    return [
        f"{path}:{number}"
        for path in paths
        for number, line in enumerate(snapshot.read(path).splitlines(), 1)
        if marker.encode() in line
    ]


if __name__ == "__main__":
    agent.run()
''',
    "test_${module}.py": """\
from $module import agent

FILES = {"app.py": "x = 1\\n# TODO: name it\\n"}


def test_a_call(serve_agent):
    assert serve_agent(agent, FILES).call("$capability") == ["app.py:2"]


def test_a_step_sees_what_the_step_before_it_wrote(serve_agent):
    write = {"path": "new.py", "content": "# TODO\\n"}
    outcome = serve_agent(agent, FILES).run(
        [
            {"id": "write", "capability": "write_file", "args": write},
            {"id": "find", "capability": "$capability", "needs": ["write"]},
        ]
    )
    assert outcome.steps[1].output == ["app.py:2", "new.py:1"]
""",
    "conftest.py": 'pytest_plugins = ["covey.testing"]\n',
}


@subcommand
@click.argument("role")
@click.option("--dir", "folder", metavar="DIR", type=Path, help="Where to put it [default: ROLE].")
def command(role: str, folder: Path | None, as_json: bool) -> None:
    if not keys.ASCII_NAME.fullmatch(role) or not role[0].isalpha() or len(role) > 48:
        raise CoveyError(
            Code.INVALID_INPUT, "a role is a letter, then at most 47 letters, digits, _ or -"
        )
    if role in (*BUILT_IN_ROLES, *RESERVED_ROLES):
        raise CoveyError(Code.INVALID_INPUT, f"'{role}' is one of Covey's own roles")
    stem, folder = role.lower().replace("-", "_"), folder or Path(role)
    names = {"role": role, "module": f"{stem}_agent", "capability": f"{stem}_markers"}
    files = {
        folder / Template(name).substitute(names): Template(text).substitute(names)
        for name, text in FILES.items()
    }
    if taken := next(filter(Path.exists, files), None):
        raise CoveyError(Code.INVALID_INPUT, f"{taken} exists already")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    if as_json:
        return show_json({"role": role, "files": list(map(str, files))})
    return say(
        f"Wrote {folder}. There:\n  pytest\n  python {names['module']}.py\n"
        f"  covey call {names['capability']}"
    )
