"""The fold and the coordinator's moves, driven by hand in every order."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey_agents.coordinator.moves import Adopt, next_moves
from covey_protocol.capability import Route
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Decision, End, Entry, Goal, Planned, Result, Task, decode
from covey_protocol.plan import Plan, Step
from covey_protocol.state import fold

ROUTES = {"write": Route(role="worker", lane="query", effect="write", staged=True)}


def started(steps):
    """Trees are sets of step ids, spelt out, so that a merge is a union."""
    goal = Goal(id="g", plan=Plan(steps=steps), own_plan=True, base="base", tree="base")
    planned = Planned(run=0, revision=0, plan=goal.plan, tree="base", routes=ROUTES)
    assert next_moves(fold([Entry("client", goal)])) == [Adopt(0, goal.plan, "base")]
    return [Entry("client", goal), Entry("coordinator", planned)]


def work(task):
    names = set(task.tree.split())
    for change in task.args.get("changes", []):
        names |= set(change["after"].split()) - set(change["before"].split())
    tree = " ".join(sorted(names | set(task.args.get("adds", []))))
    return Entry(task.route.role, Result(key=task.key, tree=tree, output=task.tree))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.data())
def test_each_step_sees_exactly_the_changes_that_it_needs_whatever_the_order(data):
    steps, ancestors = [], {}
    for name in "abcdefg":
        needs = sorted(data.draw(st.sets(st.sampled_from(sorted(ancestors))))) if steps else []
        ancestors[name] = set(needs).union(*(ancestors[need] for need in needs))
        steps.append(Step(name, "write", {"adds": [name]}, needs))
    log, running = started(steps), []
    while (state := fold(log)).end is None:
        # A new coordinator, and one that hears everything twice, make the same moves.
        moves = next_moves(state)
        assert moves == next_moves(fold(log + log))
        log += [Entry("coordinator", move) for move in moves]
        running += [move for move in moves if isinstance(move, Task)]
        if running:
            log.append(work(running.pop(data.draw(st.integers(0, len(running) - 1)))))
    outcome = state.end.outcome
    assert outcome.tree == "a b base c d e f g"
    assert {s.id: set(s.output.split()) - {"base"} for s in outcome.steps} == ancestors


def test_facts_from_the_wrong_writer_are_ignored():
    log = started([Step("a", "write")])
    (task,) = next_moves(fold(log))
    log.append(Entry("coordinator", task))
    end = next_moves(fold([*log, work(task)]))[0]
    assert isinstance(end, End)
    forged = [Result(key=task.key, output="forged"), Decision(key=task.key, granted=True), end]
    state = fold([*log, *(Entry("intruder", fact) for fact in forged)])
    assert (state.results, state.decisions, state.end) == ({}, {}, None)


@pytest.mark.parametrize("message", [{"type": "result", "key": "k"}, {"type": "hologram"}])
def test_a_newer_format_is_refused_clearly(message):
    with pytest.raises(CoveyError, match="format 2") as refusal:
        decode(msgspec.json.encode(message | {"v": 2}))
    assert refusal.value.code == "unsupported_version"
