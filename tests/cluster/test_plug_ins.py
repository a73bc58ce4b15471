import subprocess
import sys

import pytest

from tests.support.stack import Home

MORE_TESTS = """
import pytest
from covey import Agent, Context, CoveyError

agent = Agent("deployer")

@agent.capability(effect="network")
def deploy(ctx: Context, count: int) -> int:
    ctx.progress("going")
    return count

def test_approvals_progress_and_errors(serve_agent):
    served = serve_agent(agent)
    assert served.call("deploy", count=2) == 2
    assert [progress.text for progress in served.progress] == ["going"]
    with pytest.raises(CoveyError, match="count"):
        served.call("deploy", count="many")
    served.approve = False
    outcome = served.run([{"id": "a", "capability": "deploy", "args": {"count": 1}}])
    assert outcome.error.code == "denied"
    assert served.questions[-1].capability == "deploy"
"""


def test_a_new_agent_passes_its_own_tests(tmp_path):
    assert Home(tmp_path / "home")("new-agent", "my-linter").code == 0
    (tmp_path / "my-linter" / "test_more.py").write_text(MORE_TESTS)
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}"]
    done = subprocess.run(command, cwd=tmp_path / "my-linter", capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("role", ["executor", "operator", "../up", "9lives", "taken"])
def test_a_new_agent_needs_a_free_name(tmp_path, role):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "conftest.py").write_text("mine")
    assert Home(tmp_path / "home")("new-agent", role).code == 2
    assert [path.read_text() for path in tmp_path.rglob("*.py")] == ["mine"]
