"""A scripted model on loopback that speaks OpenAI's Chat Completions.

    with ModelServer([call("read_file", path="a.py"), "It adds two numbers."]) as model:
        covey("ask", "What does a.py do?", env=model.env)
        assert "def add" in model.requests[1].last

A script is a list of replies, or one function from a `Request` to a reply. A reply is a string, a
`Reply` (see `call`, `calls`, `failure`, `stream`), a `Hold` around one, or such a function.
"""

import json
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WAIT_SECONDS = 60


@dataclass
class Reply:
    message: dict | None = None
    finish_reason: str | None = None
    usage: dict | None = None
    lines: list[str] | None = None
    """An event stream to send as it is, in place of `message`."""
    status: int = 200
    body: object = None
    """JSON to send as it is, in place of `message`."""
    headers: dict = field(default_factory=dict)


def say(text, **options):
    return Reply({"role": "assistant", "content": text}, **options)


def call(name, /, **arguments):
    return calls((name, arguments))


def calls(*pairs, text=None):
    """Several calls in one turn, each a (name, arguments) pair."""
    made = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(pairs)
    ]
    return Reply({"role": "assistant", "content": text, "tool_calls": made})


def failure(status, message="failed", headers=None, **fields):
    error = {"message": message, **fields}
    return Reply(status=status, body={"error": error}, headers=headers or {})


def stream(lines):
    return Reply(lines=list(lines))


class Hold:
    """A reply that is kept back until `release()`."""

    def __init__(self, reply="Done."):
        self.reply = reply
        self.reached = threading.Event()
        self.abandoned = threading.Event()
        """Set when a caller hung up while it waited."""
        self.released = threading.Event()

    def wait(self):
        """Blocks until a request has arrived; from a coroutine, use `asyncio.to_thread`."""
        assert self.reached.wait(WAIT_SECONDS), "the model was never asked"

    def release(self):
        self.released.set()


class Trickle(Hold):
    """Text that is streamed as far as `first`, and finished with `rest` on `release()`."""

    def __init__(self, first, rest):
        super().__init__(say(rest))
        self.first = first


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    arrived: float
    """By `time.perf_counter`, before the body was parsed."""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def tools(self):
        """The names of the tools offered."""
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def turn(self):
        """How many replies the conversation holds already."""
        return sum(message["role"] == "assistant" for message in self.messages)

    @property
    def text(self):
        """The text of all messages."""
        return "\n".join(map(_text, self.messages))

    @property
    def last(self):
        """The text that follows the model's latest reply, such as tool results."""
        roles = [message["role"] for message in self.messages]
        start = len(roles) - roles[::-1].index("assistant") if "assistant" in roles else 0
        return "\n".join(map(_text, self.messages[start:]))


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


class ModelServer:
    def __init__(self, script=(), name="fake", pages=None):
        self.script = script if callable(script) else list(script)
        self.name = name
        self.pages = pages or {}
        """JSON to serve for a GET, by path."""
        self.requests = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._server.handle_error = lambda *_: None  # callers are killed on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def env(self):
        return {"COVEY_MODEL": self.name, "COVEY_BASE_URL": self.url}

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _next(self, request):
        with self._lock:
            self.requests.append(request)
            if callable(self.script):
                return self.script
            return self.script.pop(0) if self.script else failure(400, "the script has ended")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        page = self.server.model.pages.get(self.path)
        self._send(404 if page is None else 200, "application/json", json.dumps(page))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        arrived = time.perf_counter()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(raw), arrived)
        reply = self._settle(self.server.model._next(request), request)
        if reply is None:
            self.close_connection = True
        elif isinstance(reply, Trickle):
            self._trickle(reply, len(raw))
        elif reply.body is not None:
            self._send(reply.status, "application/json", json.dumps(reply.body), reply.headers)
        else:
            lines = _events(reply, len(raw)) if reply.lines is None else reply.lines
            self._send(200, "text/event-stream", "\n".join(lines) + "\n")

    def _settle(self, reply, request):
        while not isinstance(reply, Reply | Trickle):
            if isinstance(reply, str):
                reply = say(reply)
            elif isinstance(reply, Hold):
                if not self._wait_for(reply):
                    return None
                reply = reply.reply
            else:
                try:
                    reply = reply(request)
                except Exception as error:
                    reply = failure(400, f"the script raised {error!r}")
        return reply

    def _trickle(self, trickle, request_bytes):
        """It has no length: closing the connection ends it."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(f"{_events(say(trickle.first), request_bytes)[0]}\n\n".encode())
        if self._wait_for(trickle):
            self.wfile.write("\n".join([*_events(trickle.reply, request_bytes), ""]).encode())

    def _wait_for(self, hold):
        hold.reached.set()
        while not hold.released.wait(0.02):
            if self.server.model._closing.is_set():
                return False
            if select.select([self.connection], [], [], 0)[0]:
                hold.abandoned.set()
                return False
        return True

    def _send(self, status, content_type, text, headers=()):
        body = text.encode()
        self.send_response(status)
        fields = {"Content-Type": content_type, "Content-Length": len(body), **dict(headers)}
        for name, value in fields.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _events(reply, request_bytes):
    delta = dict(reply.message)
    if made := delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": index, **each} for index, each in enumerate(made)]
    finish = reply.finish_reason or ("tool_calls" if made else "stop")
    usage = {"prompt_tokens": request_bytes // 4, "completion_tokens": len(json.dumps(delta)) // 4}
    usage |= reply.usage or {}
    usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
    head = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": "fake"}
    lines = []
    for part in (
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ):
        lines += [f"data: {json.dumps(head | part)}", ""]
    return [*lines, "data: [DONE]", ""]
