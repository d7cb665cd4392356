"""etcd and kube-apiserver on loopback. No pod ever runs, so statuses are written by hand."""

import json
import os
import secrets
import socket
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lab.host import LabError, run
from lab.kubernetes.programs import search_path

Document = dict[str, Any]
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


class Server:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.url = folder, f"https://127.0.0.1:{port}"
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "nobody")}
        self.kubeconfig = folder / "kubeconfig"

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """None for NotFound."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        trust = ssl.create_default_context(cafile=self.folder / "certs/apiserver.crt")
        handlers = (urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust))
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.build_opener(*handlers).open(request, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise LabError(f"{method} {path}: {error.read().decode()}") from None

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def patch(self, path: str, **body: Any) -> None:
        self.call("PATCH", path + "/status" * ("status" in body), body)

    def run(self, *argv: str | Path, stdin: str = "") -> str:
        """kubectl or helm."""
        variables = (f"PATH={search_path()}", f"KUBECONFIG={self.kubeconfig}")
        return run("env", *variables, *argv, stdin=stdin)

    def install_definitions(self, *folders: Path) -> None:
        files = [word for folder in folders for word in ("-f", str(folder))]
        self.run("kubectl", "apply", "--server-side", "--force-conflicts", *files)
        time.sleep(0.5)
        self.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")

    def add_node(self, name: str, gpus: int = 0, **labels: str) -> None:
        path = f"/api/v1/nodes/{name}"
        self.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}})
        self.patch(path, spec={"taints": None})
        self.patch(path, status={**READY, "allocatable": {"nvidia.com/gpu": str(gpus)}})

    def add_pod(self, name: str, node: str, gpus: int = 0, **own: Any) -> str:
        """A running pod. `name` may start with a namespace, and `own` is metadata or `env`."""
        namespace, _, name = name.rpartition("/")
        folder = f"/api/v1/namespaces/{namespace or 'default'}/pods"
        container = {"name": "main", "image": "none", "env": own.pop("env", [])}
        container["resources"] = {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}
        spec = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [container]}
        self.call("POST", folder, {"metadata": {"name": name, **own}, "spec": spec})
        self.patch(f"{folder}/{name}", status={"phase": "Running", **READY})
        return f"{folder}/{name}"


def free_port() -> int:
    with socket.socket() as link:
        link.bind(("127.0.0.1", 0))
        return int(link.getsockname()[1])


@contextmanager
def started(folder: Path, controllers: str = "") -> Iterator[Server]:
    """The kubeconfig's context `nobody` has no rights."""
    folder.mkdir(parents=True)
    client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    server = Server(folder, port := free_port())
    run("openssl", "genrsa", "-out", folder / "sa.key", "2048")
    admin, nobody = server.tokens.values()
    (folder / "tokens.csv").write_text(f"{admin},admin,1,system:masters\n{nobody},nobody,2\n")
    _write_kubeconfig(server)
    with ExitStack() as stack:
        log = stack.enter_context((folder / "output.log").open("w"))

        def start(command: str) -> None:
            environment = {"PATH": search_path(), "HOME": os.environ.get("HOME", "/")}
            process = subprocess.Popen(
                command.split(), cwd=folder, env=environment, stdout=log, stderr=log
            )
            stack.callback(process.wait)
            stack.callback(process.kill)

        start(f"""etcd --data-dir etcd --listen-client-urls {client}
            --advertise-client-urls {client}
            --listen-peer-urls {peer} --initial-advertise-peer-urls {peer}
            --initial-cluster default={peer}""")
        start(f"""kube-apiserver --etcd-servers={client} --bind-address=127.0.0.1
            --advertise-address=127.0.0.1 --secure-port={port} --endpoint-reconciler-type=none
            --service-cluster-ip-range=127.77.0.0/24 --cert-dir=certs --token-auth-file=tokens.csv
            --authorization-mode=RBAC --allow-privileged=true --service-account-issuer={server.url}
            --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
            --disable-admission-plugins=ServiceAccount""")
        _await_ready(server)
        if controllers:
            start(f"""kube-controller-manager --kubeconfig=kubeconfig --secure-port=0
                --bind-address=127.0.0.1 --leader-elect=false --controllers={controllers}""")
        yield server


def _write_kubeconfig(server: Server) -> None:
    cluster = {"server": server.url, "certificate-authority": "certs/apiserver.crt"}
    users = server.tokens.items()
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "admin",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}} for name, token in users],
        "contexts": [
            {"name": name, "context": {"cluster": "lab", "user": name}} for name, _ in users
        ],
    }
    server.kubeconfig.touch(0o600)
    server.kubeconfig.write_text(json.dumps(config))


def _await_ready(server: Server) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError, LabError):
            paths = (
                "/api/v1/namespaces/default",
                "/apis/rbac.authorization.k8s.io/v1/clusterroles/view",
            )
            if all(map(server.get, paths)):
                return
        time.sleep(0.3)
    raise LabError(f"the API server did not start: see {server.folder / 'output.log'}")
