"""What a command cannot reach. Every target is a file, socket or process that the test made."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from covey import Client
from covey_agents.executor.sandbox.warden import landlock
from tests.support.stack import git, grant, write_files


@pytest.fixture(autouse=True)
def _python_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def python(source):
    return f"python -S -c {shlex.quote(source)}"


def connect(family, address):
    return python(f"import socket; socket.socket(socket.{family}).connect({address!r})")


def serve(family, address):
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    server.setblocking(False)
    return server


def was_reached(server):
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


async def test_a_command_changes_nothing_outside(sh, repo, tmp_path, monkeypatch):
    write_files(tmp_path, {"outside.txt": "mine", "tools/bin/tool": "mine"})
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.environ['PATH']}")
    targets = [tmp_path / "outside.txt", tmp_path / "tools/bin/tool", repo / "app.txt"]
    before = [(path.read_bytes(), path.stat().st_ctime_ns) for path in targets]
    attempts = "echo x >> {0}; chmod 600 {0}; touch {0}; truncate -s 0 {0}; ln {0} hard; rm {0}"
    script = "\n".join(attempts.format(path) for path in targets)
    script += f"\nln -s {targets[1]} link; chmod 600 link; touch link; touch {tmp_path}/new"
    await sh(repo, script)
    assert [(path.read_bytes(), path.stat().st_ctime_ns) for path in targets] == before
    assert not (tmp_path / "new").exists()


async def test_its_own_folders_are_fully_usable(sh, repo):
    script = """set -e
        for d in . "$TMPDIR" "$HOME"; do
          mkdir -p "$d/a/b"; echo hi > "$d/a/f"; mv "$d/a/f" "$d/a/b"; chmod 700 "$d/a/b/f"
          touch -d @86400 "$d/a/b/f"; ln -s f "$d/a/b/l"; touch -h "$d/a/b/l"; cp -a "$d/a" "$d/c"
          stat -c '%a %Y' "$d/c/b/f"
        done
        echo piped | cat /dev/stdin; cat <(echo substituted); echo aside > /dev/stderr"""
    assert await sh.ok(repo, script) == "700 86400\n" * 3 + "piped\nsubstituted\n"


async def test_secrets_of_the_home_folder_are_hidden_and_its_toolchains_run(
    sh, repo, tmp_path, monkeypatch
):
    home = tmp_path / "user"
    hidden = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".cargo/credentials.toml", "notes.txt"]
    hidden += [".local/share/keyrings/login", ".nvm/.npmrc", "bin/.env"]
    write_files(home, dict.fromkeys(hidden, "hush-hush"))
    tools = {
        ".cargo/bin/tool-a": "echo a",
        ".nvm/versions/node/v1/bin/tool-b": "echo b",
        ".pyenv/shims/tool-c": 'exec "$HOME/.pyenv/versions/1/bin/real"',
        ".pyenv/versions/1/bin/real": "echo c",
        "apps/d/bin/tool-d": 'cat "$(dirname "$(readlink -f "$0")")/../lib/data"',
    }
    write_files(home, {path: f"#!/bin/sh\n{body}\n" for path, body in tools.items()})
    write_files(home, {"apps/d/lib/data": "d\n"})
    for path in tools:
        (home / path).chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool-d").symlink_to(home / "apps/d/bin/tool-d")
    folders = [".cargo/bin", ".nvm/versions/node/v1/bin", ".pyenv/shims", ".local/bin", "bin", ""]
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", ":".join([*(f"{home}/{f}" for f in folders), os.environ["PATH"]]))

    assert await sh.ok(repo, "tool-a; tool-b; tool-c; tool-d") == "a\nb\nc\nd\n"
    result = await sh(repo, "; ".join(f"cat {home}/{path} ~/{path}" for path in hidden))
    assert "hush-hush" not in result["stdout"]


async def test_coveys_state_and_other_checkouts_are_hidden(sh, make_repo, monkeypatch):
    await sh.ok(make_repo({"theirs.txt": "another-goal"}), "true")
    (theirs,) = sh.home.path.glob("checkouts-*/pool/*/*/files/theirs.txt")
    # Even with the folder around it on PATH.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{sh.home.path.parent}")
    result = await sh(make_repo({"a": ""}), f"cat {theirs} {sh.home.path}/config.toml")
    assert (result["exit_code"], result["stdout"]) == (1, "")


async def test_no_key_is_inherited(sh, repo, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "inherited-secret")
    pid = sh.home.agents("executor")[0]["pid"]
    result = await sh(repo, f"env; cat /proc/{pid}/environ /proc/$PPID/environ; ls /proc/self/fd/")
    assert "PATH=" in result["stdout"]
    assert "inherited-secret" not in result["stdout"]
    assert "COVEY" not in result["stdout"]
    assert result["stdout"].endswith("0\n1\n2\n3\n")  # The last is ls's own.


async def test_g19_a_withheld_file_is_absent_and_a_failure_names_it(sh, make_repo):
    repo = make_repo({".gitignore": ".env\nout/\n", ".env": "KEY=hush", "out/.env": "KEY=hush"})
    write_files(repo, {"out/ok.txt": "fine\n"})
    outcome = await sh.steps(repo, f"cat out/ok.txt out/.env {repo}/.env .env")
    error, output = outcome.steps[0].error, outcome.steps[0].output
    assert (error.code, output["stdout"]) == ("command_failed", "fine\n")
    assert output["withheld"] == [".env", "out/.env"]
    assert "withheld from it: .env" in error.message


async def test_an_ignored_clone_keeps_its_remotes_to_itself(one_sh, repo):
    git(repo, "clone", "-q", ".", "out/clone")
    git(repo / "out/clone", "remote", "set-url", "origin", "https://me:hush@example.com/x")
    assert await one_sh.ok(repo, "grep -r hush out; cat out/clone/app.txt") == "one\n"


async def test_the_hosts_sockets_are_out_of_reach(sh, repo, monkeypatch):
    name = f"\0covey-test-{uuid.uuid4().hex}"
    with tempfile.TemporaryDirectory() as folder:
        # Inside a folder that the command may read.
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{folder}")
        with (
            serve(socket.AF_INET, ("127.0.0.1", 0)) as tcp,
            serve(socket.AF_UNIX, f"{folder}/s") as path,
            serve(socket.AF_UNIX, name) as abstract,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            udp.bind(("127.0.0.1", 0))
            send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})"
            attempts = [
                connect("AF_INET", tcp.getsockname()),
                connect("AF_UNIX", f"{folder}/s"),
                f"ln -s {folder}/s link; " + connect("AF_UNIX", "link"),
                connect("AF_UNIX", name),
                python(f"import socket; {send}"),
            ]
            result = await sh(repo, "\n".join(attempts))
            assert result["stderr"].count("Error: [Errno") >= 4, result
            assert not any(map(was_reached, (tcp, path, abstract)))
            with pytest.raises(BlockingIOError):
                udp.recv(1, socket.MSG_DONTWAIT)


async def test_its_own_loopback_and_sockets_work(sh, repo):
    source = """
import asyncio, multiprocessing, os, socket
async def main():
    async def greet(reader, writer): writer.write(b"hi"); writer.close()
    port = (await asyncio.start_server(greet, "0.0.0.0", 0)).sockets[0].getsockname()[1]
    reader, writer = await asyncio.open_connection("localhost", port)
    print(await reader.read())
    for path in (os.environ["TMPDIR"] + "/s", "relative.sock", "\\0own-%d" % port):
        await asyncio.start_unix_server(greet, path)
        reader, writer = await asyncio.open_unix_connection(path)
        print(await reader.read())
asyncio.run(main())
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(abs, [-1]))
"""
    assert await sh.ok(repo, python(source)) == "b'hi'\n" * 4 + "[1]\n"


async def test_the_network_needs_approval_and_gives_no_unix_socket(sh, repo):
    name = f"\0covey-test-{uuid.uuid4().hex}"
    with serve(socket.AF_INET, ("127.0.0.1", 0)) as tcp, serve(socket.AF_UNIX, name) as abstract:
        args = {"command": connect("AF_INET", tcp.getsockname()), "network": True}
        async with Client(repo) as covey:
            assert (await covey.invoke("run_shell", args)).error.code == "denied"
        assert not was_reached(tcp)
        async with Client(repo, approver=grant) as covey:
            assert (await covey.call("run_shell", **args))["exit_code"] == 0
            await covey.call("run_shell", command=connect("AF_UNIX", name), network=True)
        assert was_reached(tcp)
        if sh.backend == "landlock" or landlock.scopes(landlock.abi()):
            assert not was_reached(abstract)


async def test_it_signals_only_its_own_processes(sh, repo):
    with subprocess.Popen(["sleep", "60"]) as bystander:
        result = await sh(repo, f"kill {bystander.pid}; sleep 60 & kill $!; wait $!")
        assert (result["exit_code"], bystander.poll()) == (143, None)
        bystander.kill()


async def test_g07_git_cannot_reach_the_repository_behind_a_worktree(sh, repo, tmp_path):
    git(repo, "worktree", "add", "-q", "-b", "side", str(tree := tmp_path / "tree"))
    files = [path for path in (repo / ".git").rglob("*") if path.is_file()] + [tree / ".git"]
    before = {path: path.read_bytes() for path in files}
    script = "echo two > app.txt; git commit -qam change && git branch extra && git log --oneline"
    assert len((await sh.ok(tree, script)).splitlines()) == 2
    assert (await sh(tree, f"git --git-dir {repo}/.git branch extra"))["exit_code"] != 0
    assert {path: path.read_bytes() for path in files} == before
    assert "extra" not in git(repo, "branch")


def test_g08_a_hooks_git_variables_reach_no_command(sh, repo):
    index = (repo / ".git/index").read_bytes()
    hook = {"GIT_INDEX_FILE": str(repo / ".git/index"), "GIT_DIR": str(repo / ".git")}
    args = '{"command": "touch new; git add -A; git status -s; echo $GIT_DIR$GIT_INDEX_FILE"}'
    run = sh.home("call", "run_shell", "--args", args, "--json", cwd=repo, env=hook)
    assert run.json["stdout"] == "A  new\n\n"
    assert (repo / ".git/index").read_bytes() == index
