"""The playground's web server. It serves the page, and hands the page's requests to a worker process."""

from __future__ import annotations

import json
import sys
import tempfile
import threading
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from netspec.live.worker import Cancelled, Crashed, Worker
from netspec.playground import examples, files
from netspec.playground.files import Opened
from netspec.playground.requests import Session, warm_up

PAGE = Path(__file__).parent / "page"
MOST_REQUEST = 2 * files.MOST_BYTES  # room for one dropped file, in base64, and a spec
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # index.html holds the rest, for the static site too
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingHTTPServer):
    """It listens on the loopback address only. Port 0 stands for any free one."""

    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, port: int, opened: Opened | None = None) -> None:
        self.opened = opened
        self.scratch = tempfile.TemporaryDirectory(prefix="netspec-")
        self.worker = Worker(warm_up)
        self.turn = threading.Lock()
        self.working_for: str | None = None  # the page whose request is running; only that page may cancel it
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def answer(self, page: str, request: str) -> str:
        with self.turn:
            self.working_for = page
            try:
                return self.worker.call(_answer, self.scratch.name, self.opened, request)
            except Cancelled:
                return json.dumps({"cancelled": True})
            except Crashed as crash:
                return json.dumps({"error": f"netspec failed: {str(crash).splitlines()[-1]}", "details": str(crash)})
            finally:
                self.working_for = None

    def server_close(self) -> None:
        self.worker.close()
        super().server_close()
        self.scratch.cleanup()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a page that was closed is no error
            super().handle_error(request, client_address)  # type: ignore[arg-type]


@cache
def _session(scratch: str, opened: Opened | None) -> Session:
    return Session(examples.FOLDER, Path(scratch), opened)


def _answer(scratch: str, opened: Opened | None, request: str) -> str:
    """This runs in the worker, which keeps its session."""
    return _session(scratch, opened).answer(request)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each reply would wait 40 ms between its head and its body

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        served = {path.name: path for path in PAGE.iterdir() if path.suffix in _TYPES}
        if not self._is_ours():
            self._refuse(HTTPStatus.FORBIDDEN, f"open the playground at {self.server.address}")
        elif name in served:
            self._send(HTTPStatus.OK, _TYPES[served[name].suffix], served[name].read_bytes())
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        page = self.headers.get("X-Page", "")
        if not (self._is_ours() and "Origin" in self.headers):
            self._refuse(HTTPStatus.FORBIDDEN, "only the playground's own page may ask")
        elif not (length.isascii() and length.isdecimal()):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "the request must say how long it is")
        elif len(length) > 20 or int(length) > MOST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may have {MOST_REQUEST:,} bytes")
        elif self.path == "/ask":
            request = self.rfile.read(int(length)).decode(errors="replace")
            self._send(HTTPStatus.OK, "application/json", self.server.answer(page, request).encode())
        elif self.path == "/cancel":
            self.rfile.read(int(length))
            if self.server.working_for == page:
                self.server.worker.cancel()
            self._send(HTTPStatus.OK, "application/json", b"{}")
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")

    def _is_ours(self) -> bool:
        """Another site can make a browser call this port, but cannot choose its Host or its Origin."""
        port = "" if self.server.server_port == 80 else f":{self.server.server_port}"
        host = self.headers.get("Host", "").lower()
        own_host = host in (f"127.0.0.1{port}", f"localhost{port}")
        return own_host and self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # the body has not been read
        self._send(status, "text/plain", reason.encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Every key stroke is a request, so none is printed."""
