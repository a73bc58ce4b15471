import os
import random
import shutil
import time
from concurrent.futures import ProcessPoolExecutor

import pytest

from covey_agents.config.settings import Settings
from covey_agents.workspace.snapshot import find_root, take_snapshot
from covey_agents.workspace.store import EMPTY_FOLDER, Store
from tests.support.stack import git, write_files
from tests.support.trees import refused, state_of

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\n"
SECRETS = {
    ".env": "A=1",
    "api/.env.production": "A=1",
    "api/.ENV": "A=1",
    "api/#.env#": "A=1",
    "deploy/id_ed25519": "x",
    "deploy/server.pem": KEY,
    "deploy/tls.key": "x",
    "deploy/unnamed": KEY,
    "deploy/chain.crt": f"-----BEGIN CERTIFICATE-----\nx\n-----END CERTIFICATE-----\n{KEY}",
    "deploy/exported": f"Bag Attributes\n    localKeyID: 01\n{KEY}",
    "deploy/age.txt": "# created: today\n# public key: age1x\nAGE-SECRET-KEY-1MIIE\n",
    "terraform.tfstate.1700000000.backup": "{}",
    "credentials.json": "{}",
    "secrets.prod.yaml": "a: 1",
    "prod.secrets.toml": "a = 1",
    "gcp.json": '{"private_key": "-----BEGIN PRIVATE KEY-----"}',
    ".npmrc": "//registry/:_authToken=abc",
    ".netrc": "x",
}
ORDINARY = {
    ".env.example": "A=",
    ".env.sample": "A=",
    "api/.env.local.template": "A=",
    "ca.pem": "-----BEGIN CERTIFICATE-----\n",
    "deploy/id_ed25519.pub": "x",
    "web/.npmrc": "//registry/:_authToken=${TOKEN}",
    "secrets.py": "import os",
    "secrets.example.yaml": "a:",
    "k8s/sealed-secrets.yaml": "",
    "test_tls.py": '# A fixture.\nKEY = """\n-----BEGIN RSA PRIVATE KEY-----\n"""',
    "credentials/__init__.py": "",
    "parse.py": 'HEADER = "-----BEGIN RSA PRIVATE KEY-----"',
}


def settled():
    """Lets stamps age, so that the next snapshot trusts them."""
    time.sleep(0.06)


@pytest.mark.parametrize("commit", [True, False])
def test_secrets_are_withheld_and_their_lookalikes_are_not(bench, make_repo, commit):
    root = make_repo(SECRETS | ORDINARY | {".aws/config": "x"}, commit=commit)
    assert bench.files(root).keys() == ORDINARY.keys()
    workspace = bench.snapshot(root).workspace
    assert set(workspace.withheld) == {*SECRETS, ".aws/"}
    assert workspace.products == []
    assert b"MIIE" not in bench.store.git.run("cat-file", "--batch-all-objects", "--batch")


def test_coveyignore_withholds_but_cannot_let_a_secret_in(bench, make_repo):
    rules = b"\xef\xbb\xbfprivate/\r\n\r\n*.csv\r\n!keep.csv\r\n!.env\r\n"
    files = {"private/a": "", "b.csv": "", "keep.csv": "", ".env": "", "sub/x": "", "x": ""}
    root = make_repo(files | {".coveyignore": rules, "sub/.coveyignore": "/x"})
    assert set(bench.files(root)) == {".coveyignore", "sub/.coveyignore", "keep.csv", "x"}


def test_the_users_config_lets_a_file_in_even_if_git_ignores_it(bench, make_repo):
    root = make_repo({".gitignore": ".env\n", ".env": "A=1", "k.pem": KEY, "other.key": ""})
    assert ".env" not in bench.files(root)
    assert set(bench.files(root, allow=[".env", "*.pem"])) == {".gitignore", ".env", "k.pem"}


def test_only_committed_test_keys_are_lent_to_commands(bench, make_repo):
    root = make_repo({"tests/data/k.pem": KEY, "tests/.env": "A=1", "prod.pem": KEY})
    write_files(root, {"tests/mine.pem": KEY})
    assert bench.snapshot(root).workspace.products == ["tests/data/k.pem"]


def test_products_hold_no_cache_and_no_secret(bench, make_repo):
    root = make_repo({".gitignore": "local/\nbuild/\n*.so\n*.log\n", "pkg/a.py": ""})
    made = "pkg/a.so pkg/__pycache__/a.pyc x.log build/o env/pyvenv.cfg node_modules/m/i.js"
    write_files(root, dict.fromkeys(made.split(), "") | {"local/db/x": "", "local/cfg/.env": ""})
    write_files(root, {"local/key": KEY})
    view = bench.snapshot(root)
    assert set(bench.store.files(view.tree)) == {".gitignore", "pkg/a.py"}
    expected = {"pkg/a.so", "build/", "env/", "node_modules/", "local/db/"}
    assert set(view.workspace.products) == expected
    assert set(view.workspace.withheld) == {"local/cfg/.env", "local/key"}


def test_an_ignored_file_is_withheld_for_a_likely_name_or_a_token(bench, make_repo):
    root = make_repo({".gitignore": "*\n!.gitignore\n!*.py\n"})
    token = "ghp_" + "a1" * 18
    secret = dict.fromkeys(["auth.json", "prod.tfvars", "secrets.dev.yaml", "aws_credentials"], "")
    secret[".tool/settings.json"] = token
    usable = {
        "authors.json": "",
        "secrets.example.yaml": "",
        "out/en/auth.json": "",
        "mcp.json": "",
    }
    secret["hub.ini"], usable["authors.json"] = "hf_" + "aB" * 17, "hf_model_name_of_llama2_7b"
    usable["authors.json"] += " npm_package_devDependencies_react hf_Meta-Llama-3-8B-Instruct"
    write_files(root, secret | usable)
    settled()
    assert set(bench.snapshot(root).workspace.withheld) == set(secret)
    (root / "mcp.json").write_text(token)
    assert set(bench.snapshot(root).workspace.products) == {
        *("authors.json", "secrets.example.yaml", "out/")
    }


def test_a_folders_name_is_secret_only_where_it_is_not_code(bench, make_repo):
    files = ["secrets/db", "app/secrets/x.py", ".envs/prod", ".env/pyvenv.cfg"]
    root = make_repo(dict.fromkeys(files, "") | {".gitignore": "/secrets/\n"}, commit=False)
    workspace = bench.snapshot(root).workspace
    assert (workspace.withheld, workspace.products) == ([".envs/", "secrets/"], [".env/"])


def test_a_tracked_file_is_kept_although_ignored(bench, make_repo):
    root = make_repo({"out/kept": "1"})
    write_files(root, {".gitignore": "out/\n", "out/made": "2"})
    assert set(bench.files(root)) == {".gitignore", "out/kept"}


def test_a_plain_folder_honours_gitignore_and_keeps_empty_folders(bench, tmp_path):
    root = tmp_path / "plain"
    write_files(root, {".gitignore": "*.tmp\n", "logs/a.tmp": "", ":odd": "", "*": ""})
    (root / "empty/inner").mkdir(parents=True)
    assert set(bench.files(root)) == {".gitignore", ":odd", "*"}
    tree = bench.snapshot(root).tree
    assert bench.store.entry(tree, "empty/inner") == bench.store.entry(tree, "logs") == EMPTY_FOLDER


def test_an_edit_of_the_same_size_and_time_is_seen(bench, make_repo):
    root = make_repo({"a": "000"})
    stamp = (root / "a").stat()
    for n in range(40):
        (root / "a").write_text(f"{n:03}")
        os.utime(root / "a", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        if n % 10 == 0:
            settled()
        assert bench.files(root) == {"a": b"%03d" % n}


def test_a_change_of_rules_alone_is_seen(bench, make_repo):
    root = make_repo({".gitignore": "", ".coveyignore": ""})
    write_files(root, dict.fromkeys("abc", ""))
    for rules, name in ((".gitignore", "a"), (".coveyignore", "b"), (".git/info/exclude", "c")):
        settled()
        assert name in bench.files(root)
        write_files(root, {rules: name})
        assert name not in bench.files(root)
    settled()
    bench.files(root)
    git(root, "add", "-f", "a")
    assert "a" in bench.files(root)


def test_a_snapshot_after_any_changes_equals_a_first_one(bench, tmp_path):
    root, dice = tmp_path / "plain", random.Random(5)
    root.mkdir()
    for n in range(30):
        for _ in range(3):
            path = root.joinpath(*dice.choices(["a", "b", ".env"], k=dice.randint(1, 3)))
            for blocker in [p for p in path.parents if p.is_file()]:
                blocker.unlink()
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            if (action := dice.randrange(4)) == 0:
                path.mkdir(parents=True)
            elif action < 3:
                write_files(root, {path: KEY if action == 1 else str(n)})
        fresh = type(bench)(tmp_path / f"fresh{n}")
        assert bench.snapshot(root).tree == fresh.snapshot(root).tree, state_of(root)


def tree_of(home, root):
    return take_snapshot(Store.at(home), root, Settings(state=str(home)))[0]


def test_first_snapshots_at_once_agree_and_leave_a_sound_store(make_repo, tmp_path):
    root, home = make_repo({f"d{n % 9}/{n}": str(n) for n in range(500)}), tmp_path / "new"
    with ProcessPoolExecutor(4) as pool:
        trees = set(pool.map(tree_of, [home] * 4, [root] * 4))
    assert trees == {git(root, "rev-parse", "HEAD^{tree}").strip()}
    store = Store.at(home)
    store.git.run("fsck", "--full")
    assert len(store.files(trees.pop())) == 500


def test_nothing_that_the_repository_names_is_run(bench, make_repo, tmp_path):
    root, marker = make_repo({"a": "1", ".gitattributes": "* filter=x diff=x\n"}), tmp_path / "ran"
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {marker}\n")
    script.chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "core.pager", "gpg.program"):
        git(root, "config", key, str(script))
    git(root, "config", "log.showSignature", "true")
    write_files(root, {"a": "2", "b": ""})
    assert bench.files(root)["a"] == b"2"
    assert not marker.exists()


def test_history_has_one_file_for_each_commit(bench, make_repo):
    root = make_repo({"a": "1"})
    first = bench.snapshot(root).workspace.history
    write_files(root, {"b": "2"})
    git(root, "add", "b")
    git(root, "commit", "-m", "Add b\n\nBecause.")
    [change] = bench.store.changes(first, bench.snapshot(root).workspace.history)
    assert change.path == git(root, "rev-parse", "HEAD").strip()
    text = bench.store.blob(change.new.id).decode()
    assert text.startswith("Add b\n\nBecause.\n\nDate: ")
    assert text.endswith("Files:\nb\n")


def test_history_holds_no_credential(bench, make_repo):
    root = make_repo({"a": "1"})
    message = f"Drop {'ghp_' + 'a1' * 18} and https://me:hunter2@host/x from sk-learn"
    git(root, "commit", "--amend", "-m", message)
    [entry] = bench.store.files(bench.snapshot(root).workspace.history).values()
    kept = b"Drop [withheld] and https://[withheld]@host/x from sk-learn"
    assert bench.store.blob(entry.id).startswith(kept)


def test_only_listed_variables_travel(bench, make_repo, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", "/v")
    monkeypatch.setenv("DATABASE_URL", "postgres://u:p@h")
    env = bench.snapshot(make_repo({})).workspace.env
    assert env["VIRTUAL_ENV"] == "/v"
    assert "DATABASE_URL" not in env


def test_a_git_directory_under_another_name_is_withheld(bench, tmp_path):
    root = tmp_path / "repo"
    write_files(root, {"a": ""})
    git(root, "init", "-q", "--separate-git-dir", str(root / "meta"))
    view = bench.snapshot(root)
    assert (set(bench.store.files(view.tree)), view.workspace.withheld) == ({"a"}, ["meta/"])


def test_the_root_is_the_repository_unless_it_ignores_the_folder(make_repo):
    root = make_repo({".gitignore": "vendor/\n", "src/a": "", "vendor/lib/b": ""})
    assert find_root(root / "src") == root
    assert find_root(root / "vendor/lib") == root / "vendor/lib"
    with refused("invalid_input", "no such folder"):
        find_root(root / "src/a")
