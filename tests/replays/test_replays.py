"""Exchanges recorded through a relay, with a model writing each reply from the request alone.

A turn's `relies_on` is what its reply was written from. If a request no longer holds that, a real
model would need another turn.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import ModelServer, calls

RECORDINGS = sorted(Path(__file__).parent.glob("*.yaml"))


def reply_of(turn):
    return turn.get("says") or calls(*(pair for call in turn["calls"] for pair in call.items()))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_recorded_exchange_still_works(covey, make_repo, path):
    recorded = yaml.safe_load(path.read_text())
    if "needs" in recorded and not shutil.which(recorded["needs"]):
        pytest.skip(f"needs {recorded['needs']}")
    repo, turns = make_repo(recorded["files"]), recorded["turns"]
    check = ["--check", recorded["check"]] if "check" in recorded else []
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with ModelServer(map(reply_of, turns)) as model:
        env = model.env | {"PATH": search_path}
        outcome = covey("run", recorded["goal"], *check, "--json", cwd=repo, env=env).json

    for request, turn in zip(model.requests, turns, strict=True):
        assert [text for text in turn["relies_on"] if text not in request.last] == []
    assert outcome["verified"] and recorded["patch_holds"] in outcome["patch"]
    assert outcome["answer"] == turns[-1]["says"] and outcome["citations"]
