"""Real Docker, and stand-ins for CRI-O, k3s and RKE2."""

import json
import tomllib

import pytest

from lab import debian
from provisioner.components.runtime.probe import daemons
from tests.nodes.fleet import slow, until

BINARY = "/usr/bin/nvidia-container-runtime"
DAEMON = "/etc/docker/daemon.json"
SETTINGS = {
    "iptables": False,
    "userland-proxy": False,
    "bridge": "none",
    "storage-driver": "vfs",
    "labels": ["marker=1"],
}


def live(fleet, kind, address):
    return fleet.call(daemons.live, kind=kind, address=address)


def docker(fleet):
    return live(fleet, "docker", "/var/run/docker.sock")


def start_docker(fleet, flags=""):
    fleet.write(DAEMON, json.dumps(SETTINGS, indent=4))
    fleet.write(
        "/etc/systemd/system/docker.service",
        f"[Service]\nType=notify\nExecStart=/usr/local/bin/dockerd {flags}\n"
        "ExecReload=/bin/kill -s HUP $MAINPID\n",
    )
    fleet.sh("systemctl daemon-reload; systemctl restart docker")


def test_docker_keeps_its_settings_and_its_process(fleet):
    fleet.copy(debian.program("trixie", "docker.io", "dockerd"), "/usr/local/bin/dockerd")
    start_docker(fleet)
    pid = fleet.pid("docker")
    fleet.configure(runtime={"default": True})
    assert "marker" not in fleet.run("plan", expect=3).out
    fleet.apply(allow="restart")
    ours = {"runtimes": {"nvidia": {"path": BINARY}}, "default-runtime": "nvidia"}
    assert json.loads(fleet.sh(f"cat {DAEMON}")) == SETTINGS | ours
    assert (docker(fleet)["default"], docker(fleet)["options"]["nvidia"]) == (
        "nvidia",
        {"path": BINARY},
    )
    assert fleet.pid("docker") == pid

    fleet.write(DAEMON, '{"labels": ["marker",]')
    broken = fleet.apply(3)
    assert (broken.ids(), "marker" in broken.out) == (["runtime.config_invalid"], False)

    # Declared in both a flag and the file, the runtime would stop Docker.
    start_docker(fleet, f"--add-runtime nvidia={BINARY}")
    fleet.configure()
    assert fleet.apply().done() == []

    # With a kubelet, it is the kubelet's runtime that counts.
    fleet.sh("cp /bin/dash /tmp/kubelet")
    endpoint = "--container-runtime-endpoint=unix:///run/cri-dockerd.sock"
    fleet.sh(f"systemd-run -u kubelet /tmp/kubelet -c 'sleep 999; :' {endpoint}")
    fleet.configure(runtime={"kind": "containerd"})
    assert fleet.apply(3).finding("runtime.conflict")["observed"] == "docker"
    fleet.sh("systemctl stop kubelet docker")


def test_cri_o_gets_a_drop_in_with_the_default_runtimes_monitor(fleet):
    fleet.sh("/opt/lab/crio.py install")
    until(lambda: fleet.sh("ls /run/crio", check=False))
    fleet.apply(allow="restart")
    drop_in = tomllib.loads(fleet.sh("cat /etc/crio/crio.conf.d/99-nvidia.toml"))
    assert drop_in["crio"]["runtime"] == {
        "runtimes": {
            "nvidia": {
                "runtime_path": BINARY,
                "runtime_type": "oci",
                "monitor_path": "/usr/libexec/crio/conmon",
            }
        }
    }
    running = live(fleet, "crio", "/run/crio/crio.sock")
    assert (running["default"], running["options"]["nvidia"]["runtime_path"]) == ("crun", BINARY)
    toolkit = tomllib.loads(fleet.sh("cat /etc/nvidia-container-runtime/config.toml"))
    assert toolkit["nvidia-container-runtime"]["runtimes"] == [
        "/usr/libexec/crio/crun",
        "runc",
        "crun",
    ]
    fleet.sh("systemctl stop crio")


@pytest.mark.parametrize("kind", ["k3s", slow("rke2")])
def test_k3s_and_rke2_are_restarted_to_find_the_toolkit(fleet, kind):
    address = "/run/k3s/containerd/containerd.sock"
    fleet.sh(f"mv {BINARY} /root; /opt/lab/k3s.py install {kind}")
    until(lambda: live(fleet, kind, address))
    fleet.sh(f"mv /root/nvidia-container-runtime {BINARY}")
    containerd = fleet.pid("containerd")
    assert fleet.apply(allow="restart").done() == [f"restart {kind}-agent"]
    assert live(fleet, kind, address)["options"]["nvidia"]["BinaryName"] == BINARY
    assert fleet.pid("containerd") == containerd

    fleet.configure(runtime={"kind": kind, "default": True})
    fleet.apply(allow="restart")
    assert live(fleet, kind, address)["default"] == "nvidia"
    fleet.configure(runtime={"default": False})
    fleet.apply(allow="restart")
    assert live(fleet, kind, address)["default"] == "runc"

    # Told in its own file to use another runtime, it is that one which counts.
    config = f"/etc/rancher/{kind}/config.yaml"
    fleet.write(config, "container-runtime-endpoint: unix:///run/containerd/containerd.sock\n")
    fleet.configure(runtime={"kind": kind})
    assert fleet.check(3).finding("runtime.conflict")["observed"] == "containerd"
    fleet.sh(f"systemctl stop {kind}-agent")
