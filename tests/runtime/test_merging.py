"""Steps that change files side by side."""

import pytest

from tests.support.plans import run, step

LINES = "".join(f"line {n}\n" for n in range(10))


def edit(name, old, new, needs=()):
    return step(name, "edit_file", needs, path="a.txt", old=old, new=new)


@pytest.fixture
async def covey(client, make_repo):
    async with client(make_repo({"a.txt": LINES})) as covey:
        yield covey


async def final_text(covey, *steps):
    outcome = await run(
        covey, *steps, step("read", "read_file", [s["id"] for s in steps], path="a.txt")
    )
    assert outcome.error is None
    assert (covey.root / "a.txt").read_text() == LINES
    return outcome.steps[-1].output


async def test_branches_merge_from_the_point_where_they_parted(covey):
    text = await final_text(
        covey,
        edit("first", "line 1", "once"),
        edit("again", "once", "twice", ["first"]),
        edit("elsewhere", "line 8", "eight", ["first"]),
    )
    assert text == LINES.replace("line 1", "twice").replace("line 8", "eight")


async def test_edits_that_git_cannot_merge_are_redone_on_the_merged_tree(covey):
    text = await final_text(covey, *(edit(f"e{n}", f"line {n}", f"LINE {n}") for n in range(10)))
    assert text == LINES.upper()


async def test_many_chains_of_changes_all_arrive_beside_ones_that_are_redone(covey):
    chains = [
        change
        for n in range(40)
        for change in (
            step(f"w{n}", "write_file", path=f"d/{n}.txt", content="draft\n"),
            step(f"f{n}", "edit_file", [f"w{n}"], path=f"d/{n}.txt", old="draft", new=f"final {n}"),
        )
    ]
    clashing = [edit(f"e{n}", f"line {n}", f"LINE {n}") for n in range(3)]
    patch = (await run(covey, *chains[:30], *clashing, *chains[30:])).patch
    added = {line[1:] for line in patch.splitlines() if line[0] == "+" and line[:3] != "+++"}
    assert added == {*(f"final {n}" for n in range(40)), "LINE 0", "LINE 1", "LINE 2"}


async def test_a_step_sees_only_what_it_needs(covey):
    outcome = await run(covey, edit("e", "line 1", "one"), step("read", "read_file", path="a.txt"))
    assert outcome.steps[1].output == LINES and "+one" in outcome.patch


@pytest.mark.parametrize(
    "rivals",
    [
        [edit("x", "line 1", "ours"), edit("y", "line 1", "theirs")],
        [step(name, "write_file", path="a.txt", content=name) for name in "xy"],
        [step(name, "run_shell", command=f"echo {name} > a.txt") for name in "xy"],
    ],
)
async def test_a_real_conflict_is_reported_and_never_overwritten(covey, rivals):
    outcome = await run(covey, *rivals, step("other", "write_file", path="b.txt", content="kept"))
    assert (outcome.status, outcome.error.code) == ("failed", "conflict")
    assert "a.txt" in outcome.error.message and "+kept" in outcome.patch


async def test_a_cancelled_goal_keeps_what_it_had_changed(covey):
    steps = [
        edit("e", "line 1", "one"),
        step("w", "write_file", path="b.txt", content="two"),
        step("slow", "run_shell", ["e"], command="sleep 600"),
    ]
    goal, done = await covey.submit(plan={"steps": steps}), set()
    async for event in goal.events(progress=False):
        done.add((event.kind, event.step))
        if done >= {("task", "slow"), ("result", "w")}:
            await goal.cancel()
    outcome = await goal.result()
    assert outcome.status == "cancelled" and "+one" in outcome.patch and "+two" in outcome.patch
