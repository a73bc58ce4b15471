"""The answer that needs no model."""

import pytest

from tests.search.shop import SHOP

NOTHING = "Nothing in this repository matches"


@pytest.fixture
async def locate(make_repo, client):
    fenced = {"docs/quoting.md": "# Quoting snippets\n\n````\nquoted\n````\n"}
    long = {"long.py": "def settle():\n" + "    step()\n" * 50 + "    reconcile_ledger()\n"}
    async with client(make_repo(SHOP | fenced | long)) as covey:
        yield lambda question: covey.call("locate", question=question)


def test_ask_cites_definitions_with_their_code_and_callers(make_repo, covey):
    question = "where are passwords hashed and verified?"
    outcome = covey("ask", question, "--json", cwd=make_repo(SHOP)).json
    assert outcome["status"] == "succeeded"
    assert outcome["answer"].startswith("No model is configured")
    assert {"path": "shop/passwords.py", "start_line": 9, "end_line": 10} in outcome["citations"]
    assert "def verify_password(password, salt, stored):" in outcome["answer"]
    assert "- `shop/accounts.py:6` in `Account.log_in`" in outcome["answer"]


async def test_questions_in_other_words_than_the_code(locate):
    for question, path in {
        "how is the total computed?": "shop/cart.py",
        "what does exponentialBackoff do?": "web/retry.ts",
        "how do I rotate certificates?": "docs/operations.md",
        "where is the keepalive configured?": "deploy/nginx.conf",
        'Traceback:\n  File "shop/cart.py", line 3, in total': "shop/cart.py",
    }.items():
        assert [each["path"] for each in (await locate(question))["citations"]][:1] == [path]


async def test_a_name_that_is_a_stop_word(make_repo, client):
    router = "".join(f"app.{name} = function {name}(x) {{}};\n" for name in ("use", "all", "set"))
    files = {
        "lib/router.js": router,
        "lib/usage.js": "// Use it, use all of it: it is used, and it does work.\nrun(app);\n",
        "rules.py": "class When:\n    def then(self): ...\n",
    }
    async with client(make_repo(SHOP | files)) as covey:
        for question, place in {
            "how does use work?": ("lib/router.js", 1),
            "Where is use defined": ("lib/router.js", 1),
            "what does `use` do?": ("lib/router.js", 1),
            "explain the use function": ("lib/router.js", 1),
            "who calls use()?": ("lib/router.js", 1),
            "what does app.all do?": ("lib/router.js", 2),
            "arguments of the use method": ("lib/router.js", 1),
            "what is When?": ("rules.py", 1),
            "then": ("rules.py", 2),
        }.items():
            cited = (await covey.call("locate", question=question))["citations"]
            found = await covey.call("search", query=question)
            best = [(each["path"], each["start_line"]) for each in cited[:1] + found[:1]]
            assert best == [place, place], question
        for question in ("how does it work?", "what does the code do?"):
            assert not (await covey.call("locate", question=question))["citations"]


async def test_it_says_so_when_nothing_matches_well(locate):
    for question in [
        "xyzzy plugh",
        "what is the capital of France?",
        "what is the price of a train ticket to Berlin?",
        "where is the kubernetes operator reconciled?",
        "how does it work?",
    ]:
        answer = await locate(question)
        assert answer["answer"].startswith(NOTHING) and not answer["citations"], question
    assert "`xyzzy`" in (await locate("xyzzy plugh"))["answer"]


async def test_a_name_that_does_not_exist_is_pointed_out(locate):
    answer = await locate("where is verify_stored_password?")
    assert answer["notes"] == [
        "No file has `verify_stored_password`: these are the nearest matches."
    ]


async def test_a_long_definition_shows_its_signature_and_the_lines_that_match(locate):
    answer = (await locate("where is the ledger reconciled?"))["answer"]
    assert "def settle():\n    step()\n    step()\n…\n" in answer and "reconcile_ledger()" in answer


async def test_quoted_text_cannot_close_its_fence(locate):
    assert "`````\n# Quoting snippets" in (await locate("quoting snippets"))["answer"]


async def test_a_question_about_the_whole_project_gets_the_readme(make_repo, client):
    files = SHOP | {"docs/README.md": "# Index\n", "README.md": "# Till\n\nSells socks.\n"}
    async with client(make_repo(files)) as covey:
        answer = await covey.call("locate", question="What does this project do?")
    assert "Sells socks." in answer["answer"]
    assert answer["citations"] == [{"path": "README.md", "start_line": 1, "end_line": 3}]
