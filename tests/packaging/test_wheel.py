"""Covey, built as a wheel and run away from its checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support.stack import git

ROOT = Path(__file__).parents[2]
SOURCE_ROOTS = ("protocol/covey_protocol", "bus/covey_bus", "agents/covey_agents", "clients/covey")


def test_the_wheel_holds_everything_and_does_the_job(tmp_path, make_repo):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    tracked = {path.partition("/")[2] for path in git(ROOT, "ls-files", *SOURCE_ROOTS).splitlines()}
    assert tracked <= set(zipfile.ZipFile(wheel).namelist())

    # The dependencies are borrowed. A path in a .pth file does not bring in the editable install.
    venv.create(environment := tmp_path / "env")
    packages = next(environment.glob("lib/python*/site-packages"))
    zipfile.ZipFile(wheel).extractall(packages)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def python(*args):
        variables = os.environ | {"COVEY_HOME": str(tmp_path / "home")}
        command = [environment / "bin/python", *args]
        return subprocess.run(command, cwd=repo, env=variables, capture_output=True, text=True)

    repo = make_repo({"a.py": "def old():\n    return 1\n\n\nassert old() == 1\n"})
    assert python("-c", "import covey_bus; print(covey_bus.__file__)").stdout.startswith(
        str(packages)
    )
    try:
        check = f"{sys.executable} a.py"
        done = python("-m", "covey", "run", "rename old to new", "--check", check, "--yes")
    finally:
        python("-m", "covey", "down")
    assert done.returncode == 0, done.stderr
    assert (repo / "a.py").read_text() == "def new():\n    return 1\n\n\nassert new() == 1\n"
