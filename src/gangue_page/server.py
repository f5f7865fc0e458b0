"""The page's web server. It answers GET for a fixed set of paths, and nothing else."""

import ipaddress
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from gangue_base.errors import UserError
from gangue_page.settings import PageSettings

Route = tuple[str, Callable[[], bytes]]  # a content type, and what makes the content

MAX_CONNECTIONS = 64
_FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
    "/belt.js": ("belt.js", "text/javascript; charset=utf-8"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    # Otherwise any site could show the camera's picture in an <img>.
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingTCPServer):
    """Serves the page's files and `live` from threads of its own, until `close`."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, settings: PageSettings, live: Mapping[str, Route]) -> None:
        static = files(__package__) / "static"
        self.routes: dict[str, Route] = {
            path: (kind, partial(bytes, (static / name).read_bytes()))
            for path, (name, kind) in _FILES.items()
        }
        self.routes |= live
        names = ("localhost", settings.host, *settings.allowed_hosts)
        self._names = {name.lower().rstrip(".") for name in names}
        self._connections: set[Any] = set()
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise UserError(
                f"The page cannot listen on {settings.host}, port {settings.port}: "
                f"{error.strerror}. Choose a free port, and an address of this machine."
            ) from error
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def address(self) -> str:
        host, port = self.socket.getsockname()[:2]
        host = "localhost" if ipaddress.ip_address(host).is_unspecified else host
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

    def answers_to(self, host_header: str) -> bool:
        """Another site can point its own name at this machine, but it cannot be an IP address."""
        with suppress(ValueError):
            name = (urlsplit(f"//{host_header}").hostname or "").rstrip(".")
            return name in self._names or bool(ipaddress.ip_address(name))
        return False

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= MAX_CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # browsers leave when they like
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        route = self.server.routes.get(self.path.partition("?")[0])
        if not self.server.answers_to(self.headers.get("Host", "")):
            cure = "Use the machine's IP address, or add this name to the page's allowed_hosts"
            self.send_error(HTTPStatus.FORBIDDEN, "Unknown host name", cure)
        elif route is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            kind, make = route
            content = make()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            for name, value in _HEADERS.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Ten lines a second would bury the cell's log."""
