"""What a retry and a follow-up take over from the goal before."""

import pytest

from covey import Client, CoveyError
from tests.support.plans import run, step

FAIL = step("check", "run_shell", command="exit 1")
NO_SHELL = '[[policy.rules]]\naction = "deny"\ncapability = "run_shell"\n'


def write(path):
    return step("write", "write_file", path=path, content="new\n")


@pytest.fixture
async def covey(client, make_repo):
    async with client(make_repo({"notes.txt": "private\n"})) as covey:
        yield covey


async def test_a_retry_from_any_folder_obeys_the_repositorys_new_rules(covey):
    failed = await run(covey, FAIL)
    (covey.root / "covey.toml").write_text(NO_SHELL)
    async with Client() as elsewhere:
        assert (await (await elsewhere.retry(failed.id)).result()).error.code == "denied"


async def test_a_retry_does_not_use_a_file_that_is_withheld_now(covey):
    failed = await run(covey, FAIL)
    (covey.root / ".coveyignore").write_text("notes.txt\n")
    with pytest.raises(CoveyError, match=r"notes\.txt, which is withheld now"):
        await covey.retry(failed.id)


@pytest.mark.parametrize(
    ("first", "budget", "turns"),
    [
        (FAIL, {"turns": 3}, 3),
        (step("slow", "run_shell", command="sleep 600"), {"turns": 3, "seconds": 0.3}, 100),
    ],
)
async def test_a_retry_keeps_its_budget_unless_that_ran_out(covey, first, budget, turns):
    again = await covey.retry((await run(covey, first, budget=budget)).id)
    assert (await again.state()).goal.scope.budget.turns == turns
    await again.cancel()


async def test_a_follow_up_keeps_unapplied_work_but_not_undone_work(covey):
    first = await covey.submit(plan={"steps": [write("first.txt")]})
    await first.result()
    assert "first.txt" in (await run(covey, write("second.txt"), follows=first.id)).patch
    await first.apply()
    await first.undo()
    assert "first.txt" not in (await run(covey, write("second.txt"), follows=first.id)).patch
