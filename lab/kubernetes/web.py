"""HTTPS servers on loopback that stand in for MKE 3 and for an image registry."""

import json
import secrets
import ssl
import threading
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from lab.host import run

Answer = tuple[int, str, dict[str, str]]
Site = Callable[[str, str, Message, str], Answer]


@dataclass
class Mke:
    password: str
    config: str
    granted: bool = False
    uploads: int = 0
    token: str = field(default_factory=secrets.token_hex)

    def __call__(self, method: str, path: str, headers: Message, body: str) -> Answer:
        if (method, path) == ("POST", "/auth/login"):
            is_right = json.loads(body) == {"username": "admin", "password": self.password}
            return (200, json.dumps({"auth_token": self.token}), {}) if is_right else (401, "", {})
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, "", {}
        if (method, path) == ("PUT", "/collectionGrants/authenticated/swarm/scheduler"):
            status, self.granted = 200 if self.granted else 201, True
            return status, "", {}
        if path != "/api/ucp/config-toml":
            return 404, "", {}
        if method == "PUT" and headers["Content-Type"] == "application/toml":
            tomllib.loads(body)
            self.config, self.uploads = body, self.uploads + 1
            return 200, "", {}
        return (200, self.config, {}) if headers["Accept"] == "application/toml" else (406, "", {})


@dataclass
class Registry:
    """Like nvcr.io, it wants a token, which it gives to anyone."""

    tags: tuple[str, ...]

    def __call__(self, method: str, path: str, headers: Message, body: str) -> Answer:
        if path.startswith("/proxy_auth?"):
            return 200, '{"token": "anonymous"}', {}
        if headers["Authorization"] != "Bearer anonymous":
            return (
                401,
                "",
                {"WWW-Authenticate": f'Bearer realm="https://{headers["Host"]}/proxy_auth"'},
            )
        return 200 if path.rpartition("/")[2] in self.tags else 404, "", {}


@contextmanager
def serving(site: Site, folder: Path) -> Iterator[str]:
    """Its host and port. The certificate is `folder/web.pem`."""
    key, certificate = folder / "web.key", folder / "web.pem"
    if not key.exists():
        request = "openssl req -x509 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
        run(*request.split(), "-keyout", key, "-out", certificate)

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            status, text, headers = site(self.command, self.path, self.headers, body)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(text.encode()))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_HEAD = do_POST = do_PUT = answer

        def log_message(self, *_: Any) -> None:
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
