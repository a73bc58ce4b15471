"""The chat, and the other things that happen only on a terminal."""

import re

from tests.support.model_server import Hold, ModelServer, Trickle, call, failure
from tests.support.stack import git
from tests.support.terminal import Terminal

SHOP = {"shop/prices.py": "def total(prices):\n    return -sum(prices)\n"}
FIX = call("edit_file", path="shop/prices.py", old="-sum", new="sum")


def test_a_conversation_keeps_its_patch_until_it_is_applied(covey, make_repo):
    repo = make_repo(SHOP)
    rename = call("edit_file", path="shop/prices.py", old="total", new="amount")
    script = [FIX, "Dropped the sign.", rename, "Gave it a better name."]
    with ModelServer(script) as model, Terminal(covey, cwd=repo, env=model.env) as chat:
        chat.sees("\x1b[?2004h")
        chat.types("fix the sign\\\rin @pri")
        chat.sees("shop/prices.py")
        chat.types("\t\r\r")
        chat.sees("1 file changed")
        chat.enters("now improve its name")
        chat.sees("+2 -2")
        assert "fix the sign\nin shop/prices.py" in model.requests[0].text
        assert "Dropped the sign." in model.requests[2].text
        assert git(repo, "status", "--porcelain") == ""

        chat.enters("/diff")
        chat.sees("+def amount(prices):")
        chat.enters("/apply")
        chat.sees("Applied")
        assert (
            repo / "shop/prices.py"
        ).read_text() == "def amount(prices):\n    return sum(prices)\n"
        chat.enters("/undo")
        chat.sees("Undone")
        assert git(repo, "status", "--porcelain") == ""
        chat.enters("/cost")
        chat.sees("4 turns")
        chat.enters("/aply")
        chat.sees("did you mean 'apply'")
        chat.enters("exit")
        assert chat.exit_code() == 0


def test_ctrl_c_cancels_the_goal_and_a_later_chat_resumes_it(covey, make_repo):
    repo = make_repo(SHOP)
    with ModelServer([FIX, hold := Hold("never"), "Looks right."]) as model:
        with Terminal(covey, cwd=repo, env=model.env) as chat:
            chat.enters("fix the sign")
            hold.wait()
            chat.types("\x03")
            chat.sees("the goal was cancelled")
            chat.enters("/model other")
            chat.enters("/ask is it right?")
            chat.sees("Looks right.")
            assert model.requests[-1].body["model"] == "other"
            chat.enters("\x04")
            chat.sees("The unapplied patch is kept")
            assert chat.exit_code() == 0
        with Terminal(covey, "--resume", cwd=repo, env=model.env) as chat:
            chat.enters("/review")
            chat.sees("Apply?")
            chat.types("y\r")
            chat.sees("Applied")
    assert "-sum" not in (repo / "shop/prices.py").read_text()


def test_an_answer_is_drawn_as_it_arrives_and_loses_no_code(covey, make_repo):
    trickle = Trickle("A **List<float>** in shop/__init__.py", "&#8238; is all.")
    with (
        ModelServer([hold := Hold(trickle)]) as model,
        Terminal(covey, "ask", "what is it?", cwd=make_repo(SHOP), env=model.env) as ask,
    ):
        ask.sees("Working")
        hold.release()
        ask.sees("\x1b[1mList<float>\x1b[0m in shop/__init__.py")
        trickle.release()
        ask.sees("__init__.py\\u202e is all.")
        assert ask.exit_code() == 0


def test_work_that_is_undone_discarded_or_edited_against_does_not_come_back(covey, make_repo):
    repo = make_repo(SHOP)
    with Terminal(covey, cwd=repo) as chat:

        def rename(old, new):
            chat.enters(f"rename {old} to {new}")
            chat.sees("1 file changed")

        rename("total", "first")
        rename("first", "second")
        chat.enters("/apply")
        rename("second", "later")
        chat.enters("/undo")
        chat.sees("is set aside: `covey diff ")
        rename("total", "third")
        chat.enters("/discard")
        rename("total", "fourth")
        (repo / "shop/prices.py").write_text("def mine(prices):\n    return 0\n")
        rename("mine", "ours")
        assert "Your edits conflict" in chat.seen
        chat.enters("/apply")
        chat.sees("Applied")
    assert (repo / "shop/prices.py").read_text() == "def ours(prices):\n    return 0\n"


def test_a_long_call_shows_a_bar_and_leaves_only_its_result(covey, make_repo, tmp_path):
    covey.plug_in(f"""
        import asyncio, os
        from covey import Agent, Context, CoveyError

        agent = Agent("counter")

        @agent.capability(effect="read")
        async def count_slowly(ctx: Context) -> None:
            "Counts."
            while not os.path.exists({str(seen := tmp_path / "seen")!r}):
                ctx.progress("Counting [bold]", done=3, total=4)
                await asyncio.sleep(0.05)
            raise CoveyError("lost_count", "at three")

        agent.run()
    """)
    try:
        with Terminal(covey, "call", "count_slowly", cwd=make_repo(SHOP)) as run:
            for drawn in ("Counting [bold]", "━", "3/4"):
                run.sees(drawn)
            seen.touch()
            assert run.exit_code() == 1
    finally:
        covey.end_processes()
    assert run.seen.rpartition("\x1b[2K")[2] == "covey: at three (lost_count)\r\n"


def test_interactive_mode_shows_each_write_and_passes_on_a_refusal(covey, make_repo):
    args = ["run", "fix the sign", "--no-plan", "--mode", "interactive"]
    with ModelServer([hold := Hold(FIX), "Left it alone."]) as model:
        env = model.env | {"NO_COLOR": "1"}
        with Terminal(covey, *args, cwd=make_repo(SHOP), env=env, columns=30) as run:
            run.sees("Allow?")
            run.types("y\r")
            hold.wait()
            run.types("yes\r")  # Before there is anything to say it to.
            run.sees("yes")
            hold.release()
            run.sees("+    return sum(prices)")
            run.sees("Allow?")
            run.types("the sign is on purpose\r")
            run.exit_code()
    assert "the sign is on purpose" in model.requests[1].last
    assert not re.search(r"\x1b\[[\d;]*3[0-8]m", run.seen)


def test_init_tries_a_model_and_only_then_saves_it(own_stack):
    config = own_stack.path / "config.toml"
    config.write_text(mine := "# Mine.\n[budget]\nturns = 7\n")
    with ModelServer([failure(401, "bad key"), "ready", "ready again"]) as model:
        url = model.env["COVEY_BASE_URL"]
        assert own_stack("init", "--model", "small", "--base-url", url).code == 1
        assert config.read_text() == mine
        with Terminal(own_stack, "init", cwd=own_stack.path) as init:
            for question, answer in (("Model:", "small"), ("URL:", url), ("API key", "sk-typed")):
                init.sees(question)
                init.types(answer + "\r")
            assert init.exit_code() == 0 and "sk-typed" not in init.seen
        assert own_stack("init", "--json").json["reply"] == "ready again"
    assert config.read_text().startswith(mine) and "sk-typed" in config.read_text()
    assert config.stat().st_mode & 0o077 == 0


def test_shell_completion(covey):
    assert "_COVEY_COMPLETE=bash_complete" in covey("completion", "bash").stdout
    for words, expected in (
        ("covey ap", "plain,apply\nplain,approve"),
        ("covey run --no", "plain,--no-plan"),
    ):
        asking = {
            "_COVEY_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert covey(env=asking).stdout.strip() == expected
