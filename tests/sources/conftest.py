"""Outside services as mocks on loopback, and one stack that is configured to use them."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from covey import Client
from tests.support.stack import configured_home, grant


@dataclass
class Seen:
    path: str
    query: dict
    headers: object
    body: object


class Mock:
    """Gives `replies` in turn, the last for ever: each a body, or (status, body, headers)."""

    def __init__(self):
        self.replies, self.seen = [], []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                sent = self.rfile.read(int(self.headers.get("content-length", 0)))
                query = dict(parse_qsl(url.query))
                mock.seen.append(Seen(url.path, query, self.headers, json.loads(sent or "null")))
                reply = mock.replies[min(len(mock.seen), len(mock.replies)) - 1]
                status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, *replies):
        self.replies, self.seen = list(replies), []

    def close(self):
        self._server.shutdown()
        self._server.server_close()


@pytest.fixture(scope="session")
def mocks():
    made = {name: Mock() for name in ("searxng", "serpapi", "github", "ragflow", "site", "other")}
    yield SimpleNamespace(**made)
    for mock in made.values():
        mock.close()


@pytest.fixture(scope="module")
def configured(_environment, mocks, tmp_path_factory):
    config = f"""
        [sources]
        searxng = {{url = "{mocks.searxng.url}/"}}
        serpapi = {{url = "{mocks.serpapi.url}", key = "serp/secret+1"}}
        github = {{url = "{mocks.github.url}", key = "ghp_secret"}}
        ragflow = {{url = "{mocks.ragflow.url}", key = "ragflow-secret", datasets = ["d1", "d2"]}}
        fetch = {{private_hosts = ["127.0.0.1:{mocks.site.port}"]}}
    """
    with configured_home(tmp_path_factory.mktemp("sources") / "home", config, "secret") as home:
        yield home


@pytest.fixture
async def approving(configured):
    async with Client(approver=grant) as covey:
        yield covey
