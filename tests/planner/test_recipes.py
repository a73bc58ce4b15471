import json
import os
import re
from pathlib import Path

import pytest

from covey_agents.planner.recipes.phrases import Phrase, words_of
from covey_protocol.errors import CoveyError
from tests.support.model_server import call
from tests.support.stack import write_files

FILES = {
    "greet/__init__.py": "def greet():\n    return 'hi'\n",
    "greet/words.py": "def old_name():\n    return 1\n",
    "main.py": "from greet.words import old_name\n\nprint(old_name())\n",
    "notes/a.txt": "colour colour\n",
    "notes/it's $(here).txt": "colour\n",
    "notes/other.txt": "grey\n",
}
STAMP = """\
goals: stamp <glob> with <text...>
when: {exists: "${glob}"}
steps:
  - id: stamp
    capability: run_shell
    for_each: ${glob}
    args: {command: "echo ${text} >> ${file}", timeout: 30}
  - {id: count, capability: run_shell, args: {command: cat notes/* | wc -l}, needs: stamp}
  - {capability: write_file, args: {path: no, content: "1.10 ${HOME} ${count}"}}
"""


def symbol(old, **more):
    return "rename_symbol", {"old": old, "new": "fresh", **more}


def move(source, destination):
    return "move_path", {"source": source, "destination": destination}


async def test_a_rename_is_understood_as_people_type_it(client, make_repo):
    expected = {
        "rename old_name to fresh": symbol("old_name"),
        "\ufeffrename old_name to fresh\r\n": symbol("old_name"),
        "Rename `old_name` to `fresh`.": symbol("old_name"),
        "please RENAME  'old_name'  to \u201cfresh\u201d!": symbol("old_name"),
        "rename the function old_name to fresh.": symbol("old_name"),
        "Rename the old_name() function to fresh everywhere": symbol("old_name()"),
        "rename greet/words.py:1:old_name to fresh": symbol("greet/words.py:1:old_name"),
        "rename method Thing.old_name -> fresh": symbol("Thing.old_name"),
        "rename old_name in words.py to fresh": symbol("old_name", path="greet/words.py"),
        "Could you rename old_name to fresh in the whole repo, please?": symbol("old_name"),
        "rename function old_name to fresh and update all its callers": symbol("old_name"),
        "rename greet/words.py:old_name to fresh": symbol("greet/words.py:old_name"),
        "rename greet to fresh": symbol("greet"),
        "rename the folder greet to fresh": move("greet", "fresh"),
        "rename notes to docs": move("notes", "docs"),
        "rename main.py to app.py.": move("main.py", "app.py"),
        "rename words.py to terms.py": move("greet/words.py", "greet/terms.py"),
        "rename greet/words.py to lib/words.py": move("greet/words.py", "lib/words.py"),
        "move greet/words.py to words.py": move("greet/words.py", "words.py"),
        "move main.py into notes": move("main.py", "notes/"),
    }
    async with client(make_repo(FILES)) as covey:
        for goal, wanted in expected.items():
            (step,) = (await covey.plan(goal)).steps
            assert (step.capability, step.args) == wanted, goal


@pytest.mark.parametrize(
    ("old", "moved"), [("main.py", "main.py"), ("notes", "notes/a.txt"), ("notes/", "notes/a.txt")]
)
async def test_moving_into_a_folder_makes_it(run, make_repo, old, moved):
    outcome = await run(make_repo(FILES), f"move {old} into lib")
    assert f"rename to lib/{moved}\n" in outcome.patch


def test_a_printed_plan_runs_unchanged(covey, make_repo, tmp_path):
    repo = make_repo(FILES)
    printed = covey("plan", "rename old_name to fresh", cwd=repo)
    write_files(tmp_path, {"plan.yaml": printed.stdout})
    args = ("run", "--plan", tmp_path / "plan.yaml", "--check", "python3 main.py", "--json")
    outcome = covey(*args, cwd=repo).json
    assert outcome["verified"] and "+print(fresh())" in outcome["patch"]
    assert (repo / "main.py").read_text() == FILES["main.py"]


async def test_without_a_model_a_question_is_searched_and_a_change_refused(run, make_repo):
    repo = make_repo(FILES)
    asked = await run(repo, "Where is old_name defined?")
    assert asked.citations[0].path == "greet/words.py"
    for goal in ("make it faster", "add a header to every file matching *.py"):
        refused = await run(repo, goal)
        assert refused.error.code == "no_model" and "COVEY_MODEL" in refused.error.message


async def test_a_recipe_asks_no_model(run, make_repo):
    outcome = await run(make_repo(FILES), "rename old_name to fresh", script=[])
    assert outcome.status == "succeeded" and not run.requests


async def test_replacing_fans_out_over_the_files_that_hold_the_text(run, make_repo):
    repo = make_repo(FILES)
    outcome = await run(repo, 'replace "colour" with "no" in every file that matches notes/*.txt')
    assert [step.needs for step in outcome.steps] == [[], []]
    assert "+no no\n" in outcome.patch and "+no\n" in outcome.patch
    missed = await run(repo, "replace colour with x in all *.md files")
    assert missed.error.code == "not_found" and "*.md" in missed.error.message


@pytest.mark.parametrize(
    "goal",
    [
        "replace colour with emoji in all *.txt files",
        "run the formatter on all *.py files",
        "fix the crash that happens in all *.csv files",
    ],
)
async def test_a_goal_that_only_sounds_mechanical_goes_to_the_model(run, make_repo, goal):
    outcome = await run(make_repo(FILES), goal, lambda _: "No change is needed.")
    assert {step.capability for step in outcome.steps} == {"reason"} and not outcome.patch


async def test_a_command_fans_out_and_file_names_stay_text(run, make_repo):
    outcome = await run(make_repo(FILES), "run `sed -i 's/colour/hue/'` on each *.txt file")
    assert len(outcome.steps) == 3 and outcome.patch.count("+hue") == 2


@pytest.mark.parametrize("name", ["${file}", "$file"])
async def test_a_command_may_say_where_the_file_goes(run, make_repo, name):
    goal = f'run `sed -i s/colour/hue/ "{name}" && true` on each *.txt file'
    assert (await run(make_repo(FILES), goal)).patch.count("+hue") == 2


async def test_replacing_reaches_utf16_files(run, make_repo):
    repo = make_repo({"a.txt": "colour\n".encode("utf-16")})
    outcome = await run(repo, "replace colour with hue in all *.txt files")
    assert outcome.status == "succeeded" and "a.txt" in outcome.patch


async def test_replacing_fails_on_a_file_whose_encoding_may_hide_the_text(run, make_repo):
    files = {"new.txt": "café\n", "other.txt": "thé\n".encode("latin-1")}
    goal = 'replace "café" with "bar" in all *.txt files'
    assert (await run(make_repo(files), goal)).status == "succeeded"
    outcome = await run(make_repo(files | {"old.txt": "café\n".encode("latin-1")}), goal)
    assert outcome.status == "failed" and "not UTF-8" in outcome.error.message
    assert "old" in outcome.error.message


async def test_a_model_task_fans_out_within_the_budget(run, make_repo):
    def model(request):
        if request.turn or not request.tools:
            return "Done."
        path = "main.py" if "In main.py," in request.text else "greet/words.py"
        return call("write_file", path=path, content="# header\n")

    repo, goal = make_repo(FILES), "Add a header to every file that matches [mw]*.py."
    assert (await run(repo, goal, model)).patch.count("+# header") == 2
    refused = await run(repo, goal, model, budget={"turns": 3})
    assert refused.error.code == "budget_exceeded" and not run.requests


@pytest.mark.parametrize("windows", [False, True])
async def test_a_project_adds_a_recipe(run, make_repo, windows):
    saved = "\ufeff" + STAMP.replace("steps", "\nSteps").replace("\n", "\r\n")
    repo = make_repo(FILES | {".covey/recipes/stamp.yaml": saved if windows else STAMP})
    outcome = await run(repo, "Stamp notes/*.txt with $(date); ${count}")
    assert outcome.patch.count("+$(date); ${count}\n") == 3
    assert "b/no\n" in outcome.patch and '+1.10 ${HOME} {"exit_code":0,"stdout":"6' in outcome.patch
    assert ".covey/recipes/stamp.yaml" in outcome.notes[0]
    unmet = await run(repo, "stamp *.md with x")
    assert "no file matches '*.md'" in unmet.error.message


async def test_a_recipe_cannot_loosen_the_policy(run, make_repo):
    recipe = "goals: go online\nsteps: [{capability: run_shell, args: {command: id, network: yes}}]"
    outcome = await run(make_repo({".covey/recipes/a.yaml": recipe}), "go online")
    assert outcome.error.code == "denied"


async def test_the_users_recipe_calls_a_built_in_one(client, make_repo, stack):
    recipe = "goals: hide <x>\nsteps: [{recipe: rename, args: {old: '${x}', new: '_${x}'}}]"
    write_files(stack.path, {"recipes/hide.yml": recipe})
    try:
        async with client(make_repo(FILES)) as covey:
            assert (await covey.plan("hide old_name")).steps[0].args["new"] == "_old_name"
    finally:
        (stack.path / "recipes/hide.yml").unlink()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("step: []", "a.yaml: unknown key 'step'; did you mean 'steps'"),
        ("steps: [{capability: read_fil}]", "did you mean 'read_file'"),
        ("steps: [{recipe: renam}]", "did you mean 'rename'"),
        ("steps: [{recipe: a}]", "endlessly"),
        ("steps: [{capability: read_file, needs: x}]", "not a step above it"),
        ("steps: [{capability: read_file, args: {paht: a}}]", "did you mean 'path'"),
        ("steps: [", "a.yaml, line 2"),
    ],
)
async def test_a_faulty_recipe_names_its_fault_and_spoils_no_other(client, make_repo, body, cause):
    async with client(make_repo({".covey/recipes/a.yaml": f"goals: go\n{body}"})) as covey:
        with pytest.raises(CoveyError, match=cause):
            await covey.plan("go")
        assert (await covey.plan("rename a to b")).steps


PIPELINE = """
    from covey import Agent

    agent = Agent("pipeline")

    def offer(name, requires, provides):
        @agent.capability(effect="read", name=name, requires=requires, provides=provides)
        async def run() -> str:
            return name

    offer("publish", ["built", "linted"], ["published"])
    offer("build", ["fetched"], ["built"])
    offer("build_slowly", ["fetched", "linted"], ["built"])
    offer("fetch", [], ["fetched"])
    offer("lint", [], ["linted"])
    offer("sign", ["key"], ["signed"])
    agent.run()
"""


async def test_conditions_order_capabilities(run, make_repo, stack):
    stack.plug_in(PIPELINE)
    repo = make_repo(FILES)
    wanted = {"fetch": [], "build": ["fetch"], "lint": [], "publish": ["build", "lint"]}
    steps = [{"id": name, "capability": name} for name in ("publish", "lint")]
    drafted = json.dumps({"goal": "", "criteria": [], "steps": steps})
    try:
        by_search = await run(repo, "achieve published")
        by_model = await run(repo, "Build it, fix the style, and expose the result", [drafted])
        offered = run.requests[0].text
        blocked = await run(repo, "achieve signed")
    finally:
        stack.end_processes()
    for outcome in (by_search, by_model):
        assert {step.id: step.needs for step in outcome.steps} == wanted
        assert outcome.status == "succeeded"
    assert "publish()" in offered and "sign needs 'key'" in blocked.error.message


@pytest.mark.parametrize(
    "body",
    [
        "steps: [{recipe: a, args: {x: '" + "${x}" * 500 + "'}}]",
        "steps: [{capability: read_file, args: {path: a}}]\n# " + "x" * 500_000,
    ],
    ids=["growing", "long"],
)
async def test_an_outsized_recipe_is_refused(client, make_repo, body):
    async with client(make_repo({".covey/recipes/a.yaml": f"goals: go <x>\n{body}"})) as covey:
        with pytest.raises(CoveyError, match=r"too long|500,000 characters"):
            await covey.plan("go far")


def test_the_longest_goal_meets_the_most_open_phrase():
    phrase = Phrase(" ".join(f"<s{n}...>" for n in range(39)) + " end")
    goal = "word " * 199
    assert phrase.match(goal + "stop", words_of(goal + "stop")) is None
    assert phrase.match(goal + "end", words_of(goal + "end")).values["s38"].count("word") == 161


async def test_the_manuals_recipe_works(run, make_repo):
    manual = (Path(__file__).parents[2] / "docs/planning.md").read_text()
    recipe = re.search(r"```yaml\n(description:.*?)```", manual, re.DOTALL)[1]
    repo = make_repo({".covey/recipes/bump.yaml": recipe, "a.toml": 'version = "1.9"\n'})
    assert '+version = "1.10"' in (await run(repo, "Bump the version from 1.9 to 1.10.")).patch


async def test_a_command_takes_a_variable_and_an_output_together(run, make_repo):
    recipe = """
        goals: join <word>
        steps:
          - {id: read, capability: read_file, args: {path: notes/other.txt}}
          - {capability: run_shell, args: {command: "echo ${word} ${read} > joined"}}
    """
    outcome = await run(make_repo(FILES | {".covey/recipes/a.yaml": recipe}), "join dark")
    assert "+dark grey" in outcome.patch


def test_a_file_whose_name_a_plan_cannot_hold_is_reported(covey, make_repo):
    repo = make_repo(FILES)
    (repo / os.fsdecode(b"notes/lat\xe9.txt")).write_text("colour\n")
    goal = 'replace "colour" with "color" in every file matching *.txt'
    assert (
        "cannot hold their names: notes/lat"
        in covey("run", goal, "--json", cwd=repo).json["notes"][0]
    )
