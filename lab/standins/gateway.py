#!/usr/bin/python3 -B
"""A company network on the node's loopback: an https mirror that only a proxy with a login reaches.

gateway.py CERTIFICATE KEY LOGIN_FILE serves /srv/mirror as https://mirror.test, through port 3128.
"""

import base64
import ssl
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class Gateway(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, directory="/srv/mirror")

    def do_CONNECT(self) -> None:
        login = base64.b64encode(Path(sys.argv[3]).read_bytes()).decode()
        if self.headers["Proxy-Authorization"] != f"Basic {login}":
            self.send_error(407)
        elif self.path != "mirror.test:443":
            self.send_error(502)
        else:
            self.send_response(200)
            self.end_headers()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(sys.argv[1], sys.argv[2])
            self.request = context.wrap_socket(self.request, server_side=True)
            self.setup()
            self.close_connection = False


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 3128), Gateway).serve_forever()
