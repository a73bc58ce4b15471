"""Getting nats-server and bwrap, from a local apt archive and a loopback release server."""

import hashlib
import io
import platform
import shutil
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from covey_agents.programs import find, provide, provision, sources, version_of
from covey_protocol.errors import CoveyError


def script(version):
    return f"#!/bin/sh\necho 'program: v{version}'\n".encode()


def install(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(script(version))
    (folder / name).chmod(0o755)
    return folder / name


@pytest.fixture
def release():
    """A stand-in for the release site; `files` maps a file name to its bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.rpartition("/")[2]
            server.requests.append(name)
            self.send_response(200 if name in server.files else 404)
            self.end_headers()
            self.wfile.write(server.files.get(name, b""))

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests = {}, []
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch, release):
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(provision, "SYSTEM_FOLDERS", [str(tmp_path / "sbin")])
    monkeypatch.setattr(sources, "NATS_RELEASES", f"http://127.0.0.1:{release.server_port}")


def publish(release, checksum=None):
    machine = sources.ARCHITECTURES.get(platform.machine(), platform.machine())
    stem = f"nats-server-{sources.NATS_VERSION}-{platform.system().lower()}-{machine}"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo(f"{stem}/nats-server")
        member.size = len(script("2.10.29"))
        tar.addfile(member, io.BytesIO(script("2.10.29")))
    checksum = checksum or hashlib.sha256(packed.getvalue()).hexdigest()
    release.files[f"{stem}.tar.gz"] = packed.getvalue()
    release.files["SHA256SUMS"] = f"{'0' * 64}  other.zip\n{checksum}  {stem}.tar.gz\n".encode()


def test_a_copy_on_path_is_used(tmp_path, release):
    program = install(tmp_path / "path", "nats-server", "2.9.10")
    assert provide("nats-server", tmp_path / "home") == program
    assert release.requests == []


def test_an_old_copy_is_passed_over(tmp_path):
    install(tmp_path / "path", "nats-server", "2.9.9")
    assert find("nats-server", tmp_path / "home") is None
    newer = install(tmp_path / "sbin", "nats-server", "2.11.0")
    assert find("nats-server", tmp_path / "home") == newer


def test_a_program_in_the_current_folder_is_never_run(tmp_path, monkeypatch):
    install(tmp_path / "repo" / "bin", "bwrap", "0.9.0")
    monkeypatch.chdir(tmp_path / "repo")
    monkeypatch.setenv("PATH", "bin")
    assert find("bwrap", tmp_path / "home") is None


def test_callers_at_once_share_one_download(tmp_path, release):
    publish(release)
    home, said = tmp_path / "home", []
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: provide("nats-server", home, said.append), range(4)))
    assert paths == {home / "bin" / "nats-server"}
    assert version_of(paths.pop()) == (2, 10, 29)
    assert len(said) == release.requests.count("SHA256SUMS") == 1


def test_a_download_with_the_wrong_checksum_is_refused(tmp_path, release):
    publish(release, checksum="1" * 64)
    with pytest.raises(CoveyError, match="does not match its published checksum"):
        provide("nats-server", tmp_path / "home")
    assert find("nats-server", tmp_path / "home") is None


@pytest.mark.parametrize(
    ("name", "code", "advice"),
    [
        ("nats-server", "bus_unavailable", "HTTP 404.*install nats-server 2.9.10"),
        ("bwrap", "no_sandbox", "no apt.*install bubblewrap"),
    ],
)
def test_with_no_source_the_error_says_what_to_install(tmp_path, name, code, advice):
    with pytest.raises(CoveyError, match=advice) as raised:
        provide(name, tmp_path / "home")
    assert raised.value.code == code


APT_TOOLS = {name: shutil.which(name) for name in ("apt-get", "dpkg-deb", "dpkg", "tar", "rm")}


@pytest.mark.skipif(not all(APT_TOOLS.values()), reason="needs apt")
@pytest.mark.parametrize("trusted", [True, False])
def test_apt_supplies_only_a_package_that_it_trusts(tmp_path, monkeypatch, trusted):
    (tmp_path / "path").mkdir()
    for name, path in APT_TOOLS.items():
        (tmp_path / "path" / name).symlink_to(path)
    control = "Package: bubblewrap\nVersion: 0.8.0\nArchitecture: all\nDescription: test\n"
    install(tmp_path / "package/usr/bin", "bwrap", "0.8.0")
    (tmp_path / "package/DEBIAN").mkdir(0o755)
    (tmp_path / "package/DEBIAN/control").write_text(control)
    archive = tmp_path / "archive"
    archive.mkdir()
    subprocess.run(["dpkg-deb", "-b", tmp_path / "package", archive / "b.deb"], check=True)
    deb = (archive / "b.deb").read_bytes()
    (archive / "Packages").write_text(
        f"{control}Filename: b.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    )
    option = "[trusted=yes]" if trusted else ""
    (tmp_path / "sources.list").write_text(f"deb {option} copy:{archive} ./\n")
    (tmp_path / "empty").mkdir()
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc::SourceList "{tmp_path}/sources.list";\n'
        f'Dir::Etc::SourceParts "{tmp_path}/empty"; Dir::Etc::Parts "{tmp_path}/empty";\n'
        f'APT::Update::Post-Invoke {{ "echo > {tmp_path}/hook-ran"; }};\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))

    if trusted:
        assert version_of(provide("bwrap", tmp_path / "home")) == (0, 8, 0)
    else:
        with pytest.raises(CoveyError, match="apt: "):
            provide("bwrap", tmp_path / "home")
    assert not (tmp_path / "hook-ran").exists()
