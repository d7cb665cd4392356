"""etcd and kube-apiserver on loopback. No pod ever runs, so statuses are written by hand."""

import http.client
import json
import os
import secrets
import select
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.host import THRIFTY_GO, LabError, run
from lab.kubernetes.programs import search_path
from lab.ports import reserved_port

Document = dict[str, Any]
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
DRA = "/apis/resource.k8s.io/v1"
DRA_DRIVER = "gpu.nvidia.com"


@dataclass
class Machine:
    """What is behind a Node. The stand-ins for the programs on a node read it."""

    os: str
    has_gpu: bool
    gpus: int = 0  # how many a plugin finds when it first starts


class Server:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.port, self.url = folder, port, f"https://127.0.0.1:{port}"
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "nobody")}
        self.kubeconfig = folder / "kubeconfig"
        self.machines: dict[str, Machine] = {}
        self._connections: dict[int, http.client.HTTPSConnection] = {}

    def connect(self, timeout: float | None = 30) -> http.client.HTTPSConnection:
        trust = ssl.create_default_context(cafile=self.folder / "certs/apiserver.crt")
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=timeout, context=trust)

    def headers(self, manager: str = "lab") -> dict[str, str]:
        """The API server writes the user agent into managedFields as the manager."""
        return {"Authorization": f"Bearer {self.tokens['admin']}", "User-Agent": manager}

    def call(self, method: str, path: str, body: Any = None, manager: str = "lab") -> Any:
        """None for NotFound."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body).encode()
        connection = self._kept_connection()
        try:
            connection.request(method, path, data, self.headers(manager) | {"Content-Type": kind})
            reply = connection.getresponse()
            text = reply.read()
        except BaseException:
            connection.close()
            raise
        if reply.status == 404:
            return None
        if reply.status >= 400:
            raise LabError(f"{method} {path}: {text.decode()}")
        return json.loads(text)

    def _kept_connection(self) -> http.client.HTTPSConnection:
        """Each thread keeps one, because a TLS handshake costs more than most requests."""
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self.connect()
        connection = self._connections[thread]
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The server has hung up. The next request connects again.
        return connection

    def disconnect(self) -> None:
        for connection in self._connections.values():
            connection.close()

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

    def add_node(
        self,
        name: str,
        gpus: int = 0,
        *,
        os: str = "ubuntu-24.04",
        has_gpu: bool = True,
        **labels: str,
    ) -> None:
        """A Node that advertises `gpus` already, with or without a device plugin."""
        self._register(name, Machine(os, has_gpu), labels)
        self.patch(f"/api/v1/nodes/{name}", status={"allocatable": {"nvidia.com/gpu": str(gpus)}})

    def add_machine(self, name: str, gpus: int, *, os: str = "ubuntu-24.04", **labels: str) -> None:
        """A Node that offers its GPUs only once a device plugin or the DRA driver runs on it."""
        self._register(name, Machine(os, has_gpu=gpus > 0, gpus=gpus), labels)

    def _register(self, name: str, machine: Machine, labels: dict[str, str]) -> None:
        path = f"/api/v1/nodes/{name}"
        self.machines[name] = machine
        # An object that starts with no field at all never gets managedFields.
        node = {"metadata": {"name": name, "labels": labels}, "spec": {"providerID": f"lab:{name}"}}
        self.call("POST", "/api/v1/nodes", node)
        self.patch(path, spec={"taints": None})
        self.patch(path, status=READY)

    def add_pod(self, name: str, node: str, gpus: int = 0, **own: Any) -> str:
        """A running pod. `name` may start with a namespace.

        `own` is metadata, or `env`, or `claim=True` for a GPU that comes through DRA.
        """
        namespace, _, name = name.rpartition("/")
        namespace = namespace or "default"
        folder = f"/api/v1/namespaces/{namespace}/pods"
        container = {"name": "main", "image": "none", "env": own.pop("env", [])}
        container["resources"] = {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}
        spec = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [container]}
        if own.pop("claim", False):
            claim = self._add_claim(namespace, name, node)
            spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": claim}]
        self.call("POST", folder, {"metadata": {"name": name, **own}, "spec": spec})
        self.patch(f"{folder}/{name}", status={"phase": "Running", **READY})
        return f"{folder}/{name}"

    def _add_claim(self, namespace: str, pod: str, node: str) -> str:
        folder = f"{DRA}/namespaces/{namespace}/resourceclaims"
        request = {"name": "gpu", "exactly": {"deviceClassName": DRA_DRIVER}}
        spec = {"devices": {"requests": [request]}}
        claim = self.call("POST", folder, {"metadata": {"generateName": f"{pod}-"}, "spec": spec})
        name: str = claim["metadata"]["name"]
        self.patch(f"{folder}/{name}", status=allocated(claim, node))
        return name

    @contextmanager
    def controllers(self, names: str) -> Iterator[None]:
        """Runs these of kube-controller-manager's controllers."""
        command = f"""kube-controller-manager --kubeconfig=kubeconfig --secure-port=0
            --bind-address=127.0.0.1 --leader-elect=false --controllers={names}
            --kube-api-qps=200 --kube-api-burst=400"""
        with _running(self.folder, command):
            yield


def allocated(claim: Document, node: str) -> Document:
    """The status of a ResourceClaim that the scheduler has given the node's first GPU."""
    results = []
    for request in claim["spec"]["devices"]["requests"]:
        result = {"request": request["name"], "driver": DRA_DRIVER, "pool": node, "device": "gpu-0"}
        if request["exactly"].get("adminAccess"):
            result["adminAccess"] = True
        results.append(result)
    return {"allocation": {"devices": {"results": results}}}


@contextmanager
def started(folder: Path, controllers: str = "") -> Iterator[Server]:
    """The kubeconfig's context `nobody` has no rights."""
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        port, client_port, peer_port = (stack.enter_context(reserved_port()) for _ in range(3))
        client, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
        server = Server(folder, port)
        _write_keys(folder)
        admin, nobody = server.tokens.values()
        (folder / "tokens.csv").write_text(f"{admin},admin,1,system:masters\n{nobody},nobody,2\n")
        _write_kubeconfig(server)
        stack.callback(server.disconnect)

        def start(command: str) -> None:
            stack.enter_context(_running(folder, command))

        start(f"""etcd --data-dir etcd --unsafe-no-fsync
            --listen-client-urls {client}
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
            stack.enter_context(server.controllers(controllers))
        yield server


@contextmanager
def _running(folder: Path, command: str) -> Iterator[None]:
    environment = {"PATH": search_path(), "HOME": os.environ.get("HOME", "/"), **THRIFTY_GO}
    with (folder / "output.log").open("a") as log:
        process = subprocess.Popen(
            command.split(), cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        yield
    finally:
        process.kill()
        process.wait()


def _write_keys(folder: Path) -> None:
    """The server would make RSA keys for itself, which takes a hundred times as long."""
    certs = folder / "certs"
    certs.mkdir()
    for key in (folder / "sa.key", certs / "apiserver.key"):
        run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
    run(
        *("openssl", "req", "-x509", "-subj", "/CN=lab"),
        *("-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"),
        *("-key", certs / "apiserver.key", "-out", certs / "apiserver.crt"),
    )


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
            if all(map(server.get, paths)) and _is_healthy(server):
                return
        time.sleep(0.3)
    raise LabError(f"the API server did not start: see {server.folder / 'output.log'}")


def _is_healthy(server: Server) -> bool:
    """kube-controller-manager exits unless this is so within ten seconds of its start."""
    with closing(server.connect()) as connection:
        connection.request("GET", "/healthz", headers=server.headers())
        return connection.getresponse().status == 200
