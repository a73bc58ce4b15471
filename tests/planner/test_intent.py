"""The goals and their labels are model-written."""

import pytest

from covey_agents.planner.intent import is_complex, is_question, only_asks


@pytest.mark.parametrize(
    "goal",
    [
        "Why do retries stop early?",
        "where are passwords hashed and verified",
        "How do I add a middleware?",
        "Does the cache expire entries?",
        "Explain the scheduler.",
        "Can you explain what `fix it, add one` does?",
        "In which file is the router?",
        "Uploads are slow. What is the bottleneck?",
        "How does the indexer add and remove files?",
    ],
)
def test_questions(goal):
    assert is_question(goal) and only_asks(goal)


@pytest.mark.parametrize(
    "goal",
    [
        "Which tests fail? Get them passing.",
        "why is this slow? Please optimise",
        "Describe the new flag in docs/cli.md",
        "Explain what add does in a docstring.",
        "Where possible use f-strings",
    ],
)
def test_a_goal_that_may_order_a_change_is_not_kept_from_making_it(goal):
    assert not only_asks(goal)


@pytest.mark.parametrize(
    "goal",
    [
        "Can you fix the retry bug?",
        "Could you speed this up?",
        "Why does add fail? Fix it.",
        "Explain the parser and write that into the README",
        "When the list is empty, mean() crashes",
        "Do the migration",
        "How about caching the result?",
        "What a mess: please remove the dead code",
        "Login is broken. Can you have a look?",
        "rename a to b?",
        "Why is it slow, and can you fix it?",
        "total() ignores the tax\nHow to reproduce:\r\n```\ntotal([1])\n```",
        "What happened?\nThe upload hung.\nWhat did you expect to happen?\nAn error.",
        "Totals are off.\nI add two items.\nOne is free.\nThe sum is 0.\nIs this intended?",
        "can't simplify sin with a Rational?\nIt hangs.",
        "Powers are not expanded:\n```\nt**2\n```\nwhere `t` is a product.",
    ],
)
def test_changes(goal):
    assert not is_question(goal)


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Fix the off-by-one in paging", False),
        ("Fix the parser, add a test and update the docs", False),
        ("Fix the bug and make sure the tests pass", False),
        ("Add a cache to the client, replace the logger, and remove the XML exporter", True),
        ("1. Add a user table\n2. Implement login\n3. Expose it in the API", True),
        ("In parallel, fix the parser and fix the printer", True),
        ("It crashes. To reproduce:\n1. Create a user\n2. Add a post\n3. Delete the user", False),
        ("Fix this:\n```\nadd x\nremove y\nmove z\n```", False),
        ("and " * 50_000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_a_goal_of_several_parts_is_planned(goal, expected):
    assert is_complex(goal) is expected


def test_pasted_sql_is_no_list_of_orders():
    assert not is_complex("Combine these:\nDELETE FROM a\nDELETE FROM b\nDELETE FROM c")


def test_an_order_that_opens_with_a_question_word_is_no_question():
    assert not is_question("Where add is called, pass keyword arguments")
    assert not is_question("What the parser returns should be a list.")
    assert is_question("where is add called, and by whom") and is_question("where add is called")
