"""An HTTP server on loopback that serves files, and misbehaves when told to."""

import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    path: str
    headers: dict
    time: float


class Server:
    """`files[path]` is served, with ranges. Each request first uses up one of `faults[path]`."""

    def __init__(self):
        self.files = {}
        self.faults = defaultdict(list)
        self.requests = []
        self.released = threading.Event()
        self._httpd = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._httpd.owner = self
        self._httpd.handle_error = lambda *_: None  # killed clients are expected
        self.address = f"http://127.0.0.1:{self._httpd.server_port}"
        threading.Thread(target=self._httpd.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, path, content):
        self.files[path] = content
        return self.address + path

    def requests_for(self, path):
        return [request for request in self.requests if request.path == path]

    def close(self):
        self.released.set()
        self._httpd.shutdown()
        self._httpd.server_close()


def status(code, **headers):
    def fault(handler, content):
        handler.send_head(code, 0, {name.replace("_", "-"): v for name, v in headers.items()})

    return fault


def cut_after(count):
    def fault(handler, content):
        handler.send_head(200, len(content))
        handler.wfile.write(content[:count])

    return fault


def stall_after(count):
    """Goes on only when the server's `released` is set."""

    def fault(handler, content):
        cut_after(count)(handler, content)
        handler.server.owner.released.wait(120)
        handler.wfile.write(content[count:])

    return fault


def serve(other):
    """The whole of `other`, whatever range was asked for."""
    return lambda handler, content: cut_after(len(other))(handler, other)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        """uv asks so whether it may read a part of a wheel."""
        self.send_head(200, 0)

    def do_GET(self):
        server = self.server.owner
        path = unquote(urlsplit(self.path).path)
        server.requests.append(Request(path, dict(self.headers), time.monotonic()))
        content = server.files.get(path)
        if server.faults[path]:
            server.faults[path].pop(0)(self, content)
        elif content is None:
            self.send_head(404, 0)
        elif wanted := re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", "")):
            start, size = int(wanted[1]), len(content)
            if start >= size:
                self.send_head(416, 0)
            else:
                span = {"Content-Range": f"bytes {start}-{size - 1}/{size}"}
                self.send_head(206, size - start, span)
                self.wfile.write(content[start:])
        else:
            serve(content)(self, content)

    def send_head(self, code, length, headers=None):
        self.send_response(code)
        if self.path.endswith("/"):  # uv takes no index without it
            self.send_header("Content-Type", "text/html")
        for name, value in {"Content-Length": length, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
