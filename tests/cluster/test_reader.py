"""The one `kubectl proxy` through which the cluster commands read."""

import os
import signal
import socket
import subprocess
import sys

from provisioner.cluster.client.errors import Reason
from provisioner.cluster.client.tools import FastTools
from provisioner.components.kubernetes.cluster_settings import Cluster
from tests.cluster.test_reasons import reason_of
from tests.nodes.fleet import until

READS_AND_WAITS = """
import sys
from provisioner.cluster.client.reader import Reader
reader = Reader(["kubectl", f"--kubeconfig={sys.argv[1]}"])
print(bool(reader.read("/version")), flush=True)
sys.stdin.read()
"""


def test_reads_start_no_program_and_failures_keep_their_causes(api, monkeypatch):
    nobody = FastTools(Cluster(kubeconfig=str(api.kubeconfig), context="nobody"))
    assert reason_of(nobody.get, "/api/v1/nodes") is Reason.ACCESS_DENIED
    tools = FastTools(Cluster(kubeconfig=str(api.kubeconfig)))
    monkeypatch.setattr(tools, "kubectl", None)
    assert tools.get("/api/v1/namespaces/default")["kind"] == "Namespace"
    assert (tools.get("/api/v1/nodes/absent"), tools.get("/apis/a.example/v1/things")) == (
        None,
        None,
    )


def test_the_proxy_is_private_writes_nothing_and_ends_with_a_killed_run(api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("p")
    argv = [sys.executable, "-c", READS_AND_WAITS, api.kubeconfig]
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(
        argv, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        assert run.stdout.readline() == b"True\n"
        [private] = folder.iterdir()
        assert private.stat().st_mode & 0o777 == 0o700
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(private / "api"))
            link.sendall(b"DELETE /api/v1/nodes/absent HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert link.recv(100).startswith(b"HTTP/1.1 403")
        run.send_signal(signal.SIGKILL)
    until(lambda: not private.exists(), seconds=30)
    until(lambda: subprocess.run(["pgrep", "-f", str(private)], capture_output=True).returncode, 30)
