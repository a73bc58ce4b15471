"""The places to fetch a program from. Each leaves it in a scratch folder and returns its path."""

import os
import platform
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

Source = Callable[[str, str, Path], Path]

NATS_VERSION = "v2.10.29"
NATS_RELEASES = "https://github.com/nats-io/nats-server/releases/download"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm7", "i686": "386"}
APT_SECONDS = 180

# The system's hooks refresh and clean the system's own caches, which are not ours to touch.
APT_HOOKS = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats")


class Unavailable(Exception):
    """This source cannot supply the program; the message says why."""


def distribution_package(name: str, package: str, scratch: Path) -> Path:
    """Unpacks the Debian or Ubuntu package, whose signature apt checks, without installing it."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise Unavailable("this system has no apt")
    (scratch / "apt.conf").write_text("".join(f"#clear APT::Update::{h};\n" for h in APT_HOOKS))
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-q", "-c", "apt.conf", "-o", f"Dir::Cache={scratch}"]
    apt += ["-o", "APT::Get::AllowUnauthenticated=false"]

    if _run([*apt, "download", package], scratch):
        # The system's lists are stale or absent, and only root may refresh them.
        apt += ["-o", f"Dir::State::Lists={scratch / 'lists'}", "-o", "Acquire::Languages=none"]
        # One unreachable third-party source fails the update, yet leaves the other lists usable.
        _run([*apt, "update"], scratch)
        if problem := _run([*apt, "download", package], scratch):
            raise Unavailable(f"apt: {problem}")
    for archive in scratch.glob("*.deb"):
        if problem := _run(["dpkg-deb", "-x", archive.name, "files"], scratch):
            raise Unavailable(problem)
    for program in scratch.glob(f"files/usr/*bin/{name}"):
        return program
    raise Unavailable(f"the package {package} holds no {name}")


def nats_release(name: str, package: str, scratch: Path) -> Path:
    """Downloads the release that NATS publishes, and checks it against the published checksum."""
    import hashlib
    import io
    import tarfile

    machine = ARCHITECTURES.get(platform.machine(), platform.machine())
    stem = f"{package}-{NATS_VERSION}-{platform.system().lower()}-{machine}"
    checksums = _release_file("SHA256SUMS").decode(errors="replace").splitlines()
    archive = _release_file(f"{stem}.tar.gz")
    if [hashlib.sha256(archive).hexdigest(), f"{stem}.tar.gz"] not in map(str.split, checksums):
        raise Unavailable(f"{stem}.tar.gz does not match its published checksum")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if Path(member.name).name == name and (content := tar.extractfile(member)):
                (scratch / name).write_bytes(content.read())
                return scratch / name
    raise Unavailable(f"{stem}.tar.gz holds no {name}")


def _release_file(name: str) -> bytes:
    import httpx

    url = f"{NATS_RELEASES}/{NATS_VERSION}/{name}"
    try:
        response = httpx.get(url, follow_redirects=True, timeout=30)
    except httpx.HTTPError as error:
        raise Unavailable(f"{url}: {error or type(error).__name__}") from None
    if not response.is_success:
        raise Unavailable(f"{url}: HTTP {response.status_code}")
    return response.content


def _run(command: list[str], folder: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=APT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {APT_SECONDS} s"
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
