import itertools
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from covey.evaluation import fixture, swebench
from covey_protocol.errors import CoveyError
from tests.support.model_server import ModelServer, call, calls, failure
from tests.support.stack import git, write_files

SOLUTIONS = yaml.safe_load(Path(__file__).with_name("solutions.yaml").read_text())
SHIPPED = fixture.load(fixture.SHIPPED)
FLAG = """\
goal: Turn the flag on
check: sh judge.sh
files:
  flag.txt: no
hidden:
  judge.sh: grep -q yes flag.txt
"""


def flag_model(request):
    if request.turn or request.body["model"] == "idle":
        return "Done."
    return call("write_file", path="flag.txt", content="yes")


def test_each_shipped_fixture_passes_once_solved(covey):
    def solve(request):
        name = next(each.name for each in SHIPPED if each.spec.goal.strip() in request.text)
        edits = [dict(zip(("path", "old", "new"), e, strict=True)) for e in SOLUTIONS[name]]
        return "Done." if request.turn else calls(*(("edit_file", edit) for edit in edits))

    with ModelServer(solve) as model:
        report = covey("eval", "--json", env=model.env).json
    assert {run["fixture"]: run["status"] for run in report["runs"]} == {
        each.name: "passed" if shutil.which(each.spec.needs[0]) else "skipped" for each in SHIPPED
    }
    assert len(SHIPPED) == 10 and len({each.name.split("-")[0] for each in SHIPPED}) == 3
    assert not any("hidden_" in r.text or "hidden." in r.text for r in model.requests)


@pytest.mark.parametrize("shipped", SHIPPED, ids=lambda each: each.name)
def test_each_shipped_fixture_fails_unsolved(shipped, tmp_path):
    if not shutil.which(shipped.spec.needs[0]):
        pytest.skip(f"needs {shipped.spec.needs[0]}")
    write_files(tmp_path, shipped.spec.files | shipped.spec.hidden)
    assert subprocess.run(shipped.spec.check, shell=True, cwd=tmp_path).returncode


def test_models_are_compared_over_several_runs(covey, tmp_path):
    write_files(tmp_path, {"set/flag.yaml": FLAG, "set/odd.yaml": FLAG + "needs: no-such-tool\n"})
    with ModelServer(flag_model) as model:
        args = ("eval", tmp_path / "set", "-n", 2, "--model", "able", "--model", "idle")
        report = covey(*args, "--json", env=model.env).json
        table = covey("eval", tmp_path / "set", "--only", "fl*", env=model.env)
    able, idle = report["models"]
    assert (able["passed"], able["graded"], able["runs"], able["usage"]["turns"]) == (2, 2, 4, 4)
    assert (able["pass_rate"], idle["pass_rate"]) == (1, 0) and able["seconds"] > 0
    assert table.code == 0 and table.stdout.splitlines()[-1].split()[1:4] == [
        "(all)",
        "1/1",
        "100%",
    ]


def test_a_bad_key_is_no_score_and_is_tried_once(covey, tmp_path):
    write_files(tmp_path, {"flag.yaml": FLAG})
    with ModelServer(lambda _: failure(401, "bad key")) as model:
        ran = covey("eval", tmp_path / "flag.yaml", "-n", 3, "-j", 1, "--json", env=model.env)
    assert (ran.code, ran.json["models"][0]["pass_rate"], len(model.requests)) == (1, None, 1)


def test_folders_and_repositories_are_sources_and_stay_as_they_are(covey, make_repo, tmp_path):
    body = "goal: Turn the flag on\ncheck: grep -q yes flag.txt && test {}\n"
    repo = make_repo({"flag.txt": "no"})
    write_files(repo, {"later.txt": "", "evals/own.yaml": body.format("! -e evals") + "repo: .."})
    git(repo, "add", "later.txt")
    git(repo, "commit", "-qm", "Later")
    write_files(
        repo / "evals",
        {
            "old.yaml": body.format("! -e later.txt") + "repo: ..\nrevision: HEAD~\n",
            "url.yaml": body.format("-e later.txt") + f"repo: file://{repo}\n",
            "near/fixture.yaml": body.format("! -e later.txt"),
            "near/repo/flag.txt": "no",
            "away.yaml": body.format("-e .") + f"repo: {make_repo({'flag.txt': 'no'})}\n",
            "wrong.yaml": body.format("-e .") + "repo: ..\nrevision: nope\n",
        },
    )
    with ModelServer(flag_model) as model:
        runs = covey("eval", repo / "evals", "--json", env=model.env).json["runs"]
    assert [run["status"] for run in runs] == ["passed"] * 5 + ["error"]
    assert "no commit 'nope'" in runs[-1]["reason"]
    assert {path.read_text() for path in tmp_path.rglob("flag.txt")} == {"no"}


def test_a_run_knows_nothing_of_the_repositorys_memories(covey, make_repo, tmp_path):
    repo = make_repo({"flag.txt": "no"})
    covey("memory", "add", "To turn the flag on, ask Ermintrude.", cwd=repo)
    write_files(tmp_path, {"a.yaml": f"goal: Turn the flag on\ncheck: 'true'\nrepo: {repo}"})
    with ModelServer(flag_model) as model:
        covey("eval", tmp_path / "a.yaml", env=model.env)
        assert model.requests and not any("Ermintrude" in each.text for each in model.requests)
        covey("run", "Turn the flag on", cwd=repo, env=model.env)
        assert "Ermintrude" in model.requests[-1].text


def test_swe_bench_instances_become_predictions(covey, make_repo, tmp_path):
    clone = make_repo({"flag.txt": "no"}).rename(tmp_path / "acme__flags")
    instance = {
        "instance_id": "acme__flags-1",
        "repo": "acme/flags",
        "base_commit": git(clone, "rev-parse", "HEAD").strip(),
        "problem_statement": "The flag is off.",
        "patch": "THE GOLD PATCH",
    }
    write_files(tmp_path, {"set.jsonl": f"\ufeff{json.dumps(instance)}\r\n\r\n"})
    args = ("eval", "set.jsonl", "--clones", ".", "--json")
    with ModelServer(flag_model) as model:
        report = covey(*args, cwd=tmp_path, env=model.env).json
        again = covey(*args, cwd=tmp_path, env=model.env)
    row = json.loads((tmp_path / "predictions.jsonl").read_text())
    assert (row["instance_id"], row["model_name_or_path"]) == ("acme__flags-1", "covey-fake")
    subprocess.run(["git", "apply"], input=row["model_patch"].encode(), cwd=clone, check=True)
    assert (clone / "flag.txt").read_text() == "yes"
    assert report["models"][0]["pass_rate"] is None and "GOLD" not in model.requests[0].text
    assert again.code == 2 and "exists" in again.stderr


def test_swe_bench_instances_are_read_by_their_form_and_not_their_suffix(tmp_path):
    fields = {"repo": "a/b", "base_commit": "1", "problem_statement": "x"}
    rows = [{"instance_id": name} | fields for name in ("one", "two")]
    forms = ("\n".join(map(json.dumps, rows)), json.dumps(rows), json.dumps(rows, indent=1))
    for text, name in itertools.product(forms, ("set.json", "set.JSONL")):
        write_files(tmp_path, {name: text})
        assert [each.name for each in swebench.load(tmp_path / name, None)] == ["one", "two"]


def test_a_fixture_as_windows_saves_it_is_the_same(tmp_path):
    saved = "\ufeff\n" + FLAG.replace("goal", "Goal").replace("hidden", "\nHIDDEN")
    write_files(tmp_path, {"a.yaml": FLAG, "b.YML": saved.replace("\n", "\r\n")})
    clean, other = fixture.load(tmp_path)
    assert clean.spec == other.spec and clean.spec.files == {"flag.txt": "no"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FLAG.replace("hidden", "hiden"), "did you mean 'hidden'"),
        (FLAG.replace("check: sh judge.sh", ""), "missing key 'check'"),
        (FLAG.replace("  flag.txt", "  ../flag.txt"), "not a path in the repository"),
        (FLAG.replace("  flag.txt", "  .git/config"), "not a path in the repository"),
        ("goal: x\ncheck: y\n", "give a 'repo' or 'files'"),
        ("goal: [", "line 1"),
        ("", "expected a mapping"),
    ],
)
def test_a_faulty_fixture_is_named_with_its_fault(tmp_path, text, cause):
    write_files(tmp_path, {"a.yaml": text})
    with pytest.raises(CoveyError, match=rf"a\.yaml.*{cause}"):
        fixture.load(tmp_path)
