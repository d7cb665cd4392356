"""The user's kubectl and helm. Each failure becomes a message that names its cause."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable
from functools import cached_property
from typing import Any

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.paths import folder_of, path_of
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.settings import Cluster

SECONDS = 60
_CAUSES = {
    r"Unauthorized|must be logged in|provide credentials": "the cluster rejects the credentials",
    r"[Ff]orbidden: User|\(Forbidden\).* cannot ": "the kubeconfig's user lacks a right",
    r"x509|tls: ": "the API server's certificate is not trusted",
    r"refused|no such host|Unable to connect|unreachable|deadline exceeded|i/o timeout": (
        "the API server cannot be reached"
    ),
}
_WRITING = "?fieldManager=provisioner&fieldValidation=Strict"


def _run(argv: list[str], stdin: str, seconds: float) -> str:
    name = argv[0]
    try:
        # In a session of its own, a write is not cut short by the terminal's Ctrl-C.
        done = subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=seconds,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise ClusterError(f"{name} is not on PATH: install it") from None
    except OSError as error:
        raise ClusterError(f"{name} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        message = f"the API server cannot be reached: {name} had no answer in {seconds:g} s"
        raise ClusterError(message, "Timeout") from None
    if not done.returncode:
        return done.stdout
    lines = [x for x in done.stderr.splitlines() if x.strip() and not re.match(r"[EWI]\d{4} ", x)]
    said = "\n".join(lines[-6:]) or f"{name} exited {done.returncode}"
    reason = re.search(r"from server \((\w+)\)", said)
    cause = next((text for pattern, text in _CAUSES.items() if re.search(pattern, said)), "")
    unreachable = "Unreachable" if "reached" in cause else ""
    raise ClusterError(f"{cause}: {said}" if cause else said, reason[1] if reason else unreachable)


class Tools:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def _options(self, context: str) -> list[str]:
        given = {"--kubeconfig": self.cluster.kubeconfig, context: self.cluster.context}
        return [f"{name}={value}" for name, value in given.items() if value]

    @cached_property
    def _kubectl(self) -> list[str]:
        name = "oc" if shutil.which("oc") and not shutil.which("kubectl") else "kubectl"
        argv = [name, *self._options("--context")]
        # With no context, kubectl would try localhost.
        try:
            _run([*argv, "config", "view", "--minify", "--output=jsonpath={.kind}"], "", SECONDS)
        except ClusterError as error:
            if not shutil.which(name):
                raise
            message = (
                f"no cluster is configured: set cluster.kubeconfig and cluster.context ({error})"
            )
            raise ClusterError(message) from None
        return [*argv, "--request-timeout=30s"]

    def kubectl(self, *argv: str, stdin: str = "", seconds: float = SECONDS) -> str:
        return _run([*self._kubectl, *argv], stdin, seconds)

    def helm(self, *argv: str, stdin: str = "", seconds: float = SECONDS) -> str:
        return _run(["helm", *self._options("--kube-context"), *argv], stdin, seconds)

    def get(self, path: str) -> Any:
        """None if there is no such object, or no such kind."""
        try:
            return json.loads(self.kubectl("get", "--raw", path))
        except ClusterError as error:
            if error.reason == "NotFound":
                return None
            raise
        except ValueError:
            raise ClusterError(f"what answers for {path} is not a Kubernetes API server") from None

    def items(self, path: str) -> list[Document]:
        return list((self.get(path) or {}).get("items") or ())

    def post(self, path: str, body: Document, seconds: float = SECONDS) -> Any:
        argv = ("create", "--raw", path, "-f", "-")
        return json.loads(self.kubectl(*argv, stdin=json.dumps(body), seconds=seconds))

    def create(self, item: Document) -> Any:
        return self.post(folder_of(item) + _WRITING, item)

    def replace(self, item: Document) -> None:
        """Refused with a Conflict if the object has changed since it was read."""
        self.kubectl(
            "replace", "--raw", path_of(item) + _WRITING, "-f", "-", stdin=json.dumps(item)
        )

    def edit(self, path: str, change: Callable[[Any], Document | None]) -> Document | None:
        """Read, change and write, again if someone wrote in between. Returns what was written."""
        for attempt in range(8, -1, -1):
            old = self.get(path)
            new: Document | None = change(json.loads(json.dumps(old)))
            try:
                if new and new != old:
                    self.replace(new) if old else self.create(new)
                return new
            except ClusterError as error:
                if error.reason not in ("Conflict", "AlreadyExists") or not attempt:
                    raise
        return None

    def delete(self, path: str) -> None:
        try:
            self.kubectl("delete", "--raw", path)
        except ClusterError as error:
            if error.reason != "NotFound":
                raise
