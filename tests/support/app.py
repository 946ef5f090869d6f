"""An HTTP application that daprd delivers to, singly or in bulk."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.inbox import Inbox


@dataclass
class Post:
    """One message. `entry` is its bulk entry, if it came in a batch."""

    path: str
    headers: dict
    event: dict | str
    entry: dict | None = None

    @property
    def text(self):
        data = self.event.get("data") if isinstance(self.event, dict) else self.event
        return data if isinstance(data, str) else json.dumps(data)


class App(Inbox):
    """handler(post) returns "SUCCESS", "RETRY" or "DROP"; None is success."""

    def __init__(self, handler=None, port=0):
        super().__init__()
        self.handler = handler
        self.healthy = True  # What it tells daprd's health check.
        self._server = _Server(("127.0.0.1", port), _Requests)
        self._server.app = self
        self.port = self._server.server_port
        self.serving = threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True)
        self.serving.start()

    def respond(self, path, headers, body):
        if "entries" not in body:
            return {"status": self._handle(Post(path, headers, body))}
        posts = [Post(path, headers, entry["event"], entry) for entry in body["entries"]]
        statuses = [{"entryId": p.entry["entryId"], "status": self._handle(p)} for p in posts]
        return {"statuses": statuses}

    def _handle(self, post):
        self.received.append(post)
        return (self.handler and self.handler(post)) or "SUCCESS"

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Requests(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Tests kill daprd.
            super().handle()

    def do_GET(self):
        failing = self.path == "/healthz" and not self.server.app.healthy
        self._send([] if self.path == "/dapr/subscribe" else {}, 503 if failing else 200)

    def do_POST(self):
        body = json.loads(self._body())
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.app.respond(self.path, headers, body))

    def _body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def _send(self, value, status=200):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
