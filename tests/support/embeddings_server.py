"""An OpenAI-compatible embeddings endpoint on loopback, which knows a few synonyms."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

MEANINGS = {
    "automobile": "car",
    "vehicle": "car",
    "physician": "doctor",
    "shipping": "deploy",
}


def vector_of(text, size):
    """A bag of meanings, in which the words that have synonyms count most."""
    vector = [0.001] * size
    for word in re.findall("[a-z]+", text.lower()):
        meaning = MEANINGS.get(word, word)
        vector[crc32(meaning.encode()) % size] += 5 if meaning in MEANINGS.values() else 1
    return vector


class EmbeddingsServer(ThreadingHTTPServer):
    """Models whose names start with `broken` fail. Clear `open` to hold every reply back."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys = [], set()
        self.open = threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def texts(self, model):
        return [text for name, texts in self.requests if name == model for text in texts]

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-request."""

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, texts = body["model"], body["input"]
        self.server.requests.append((model, texts))
        self.server.keys.add(self.headers["Authorization"])
        self.server.open.wait()
        size = 200 + len(model)  # so that mixing two models' vectors fails loudly
        data = [{"index": n, "embedding": vector_of(text, size)} for n, text in enumerate(texts)]
        reply = json.dumps({"data": data[::-1]}).encode()
        failing = model.startswith("broken") or self.path != "/v1/embeddings"
        self.send_response(404 if failing else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
