"""Against a real llama.cpp server. To run it, name the program and a small model:

COVEY_TEST_LLAMA_SERVER=llama-server COVEY_TEST_GGUF=smol.gguf pytest tests/reasoning -k llama
"""

import os
import socket
import subprocess

import httpx
import pytest

from tests.support.stack import wait_for

PROGRAM, GGUF = (os.environ.get(f"COVEY_TEST_{name}") for name in ("LLAMA_SERVER", "GGUF"))
pytestmark = [
    pytest.mark.skipif(not (PROGRAM and GGUF), reason="needs llama-server and a GGUF model"),
    pytest.mark.timeout(900),
]


@pytest.fixture(scope="module")
def llama():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--jinja", "-c", "8192", "--seed", "1"]
    process = subprocess.Popen([PROGRAM, "-m", GGUF, *options], stderr=subprocess.DEVNULL)

    def ready():
        assert process.poll() is None, "llama-server exited"
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        wait_for(ready)
        yield {"COVEY_MODEL": "llamacpp:tiny", "COVEY_BASE_URL": f"http://127.0.0.1:{port}/v1"}
    finally:
        process.kill()
        process.wait()


def test_a_useless_model_ends_the_goal_with_a_reason_and_no_change(llama, covey, make_repo):
    repo = make_repo({"cart.py": "def total(prices):\n    return sum(prices) - 1\n"})
    goal = ("run", "The total is one too low. Fix it.", "--no-plan", "--yes", "--json")
    outcome = covey(*goal, cwd=repo, env=llama, timeout=800).json
    assert (outcome["status"], outcome["applied"]) == ("failed", False), outcome
    assert outcome["error"]["code"] in ("no_progress", "parse_error", "tool_error", "not_achieved")
    assert (repo / "cart.py").read_text().endswith("- 1\n")
