"""A real `covey web`, and a headless browser."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.stack import COVEY, wait_for

QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Web(httpx.Client):
    """A client of the API, which holds the token."""

    def __init__(self, url, token, **options):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, **options)
        self.url, self.token = url, token

    def read(self, address, /, **parameters):
        reply = self.get(f"/api/{address}", params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def submit(self, **body):
        reply = self.post("/api/goals", json=body)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def run(self, *steps, **body):
        plan = {"plan": {"steps": list(steps)}} if steps else {}
        return self.read(f"goals/{self.submit(**plan, **body)}", wait=100)

    def approval(self, goal):
        return wait_for(lambda: self.read(f"goals/{goal}")["approvals"])[0]

    @contextmanager
    def events(self, address):
        """An iterator of (name, data)."""
        with self.stream("GET", f"/api/{address}") as reply:
            assert reply.headers["content-type"].startswith("text/event-stream")
            yield _parsed(reply.iter_lines())


def _parsed(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


@contextmanager
def serving(*options, env=None, token=None, stderr=None, **client_options):
    command = [*COVEY, "web", "--port", "0", "--json", *map(str, options)]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True
    ) as process:
        try:
            printed = json.loads("".join(process.stdout.readline() for _ in range(4)))
            with Web(printed["url"], token or printed["token"], **client_options) as web:
                web.printed, web.process = printed, process
                yield web
        finally:
            process.terminate()


def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def browsing():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium(), args=QUIET_BROWSER)


def refusal(reply):
    return reply.status_code, reply.json()["error"]["code"]
