#!/usr/bin/python3 -B
"""CRI-O: reads its drop-ins at start, and serves the result at /config on its socket."""

import subprocess
import sys
import tomllib
from functools import reduce
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import UnixStreamServer

from k0s import as_toml, merged

SOCKET = Path("/var/run/crio/crio.sock")
CRUN = {
    "runtime_path": "/usr/libexec/crio/crun",
    "runtime_root": "/run/crun",
    "monitor_path": "/usr/libexec/crio/conmon",
}


def configuration() -> str:
    built_in = {"crio": {"runtime": {"default_runtime": "crun", "runtimes": {"crun": CRUN}}}}
    files = [tomllib.loads(p.read_text()) for p in sorted(Path("/etc/crio/crio.conf.d").glob("*"))]
    return as_toml(reduce(merged, files, built_in))


class Inspect(BaseHTTPRequestHandler):
    text = ""

    def do_GET(self) -> None:
        self.send_response_only(200 if self.path == "/config" else 404)
        self.end_headers()
        self.wfile.write(self.text.encode())


if __name__ == "__main__":
    if sys.argv[1:] == ["install"]:
        Path(CRUN["runtime_path"]).parent.mkdir(parents=True, exist_ok=True)
        Path(CRUN["runtime_path"]).symlink_to("/usr/sbin/runc")
        Path("/usr/local/bin/crio").symlink_to(__file__)
        Path("/etc/systemd/system/crio.service").write_text(
            "[Service]\nExecStart=/usr/local/bin/crio\n"
        )
        subprocess.run(["systemctl", "start", "crio"], check=True)
    elif sys.argv[1:] == ["config"]:
        print(configuration())
    else:
        Inspect.text = configuration()
        SOCKET.parent.mkdir(exist_ok=True)
        SOCKET.unlink(missing_ok=True)
        UnixStreamServer(str(SOCKET), Inspect).serve_forever()
