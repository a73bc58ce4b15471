"""The short form of `python -m benchmarks.chaos`."""

import pytest

from benchmarks.chaos.trial import run_trial
from covey.cluster.roster import Node
from tests.support.cluster import free_port


@pytest.mark.timeout(600)
async def test_no_fault_changes_a_goals_outcome(tmp_path):
    report = await run_trial(tmp_path, [Node("127.0.0.1", free_port())], goals=40, seed=1, kills=1)
    assert (report.stuck, report.different) == ([], [])
    assert set(report.results_per_call) == {1}
    assert len(report.faults) == 8
    assert report.patches == report.goals // 4
