"""Take lab nodes through a spread of states, and record what the release stores and prints.

Usage: record_nodes.py OUTPUT [SCENARIO]...
"""

import json
import shutil
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from recorder import result, save, save_json

from lab.host import podman
from lab.kubernetes import server
from tests.nodes.fleet import CONFIG, EVERYTHING, booted, until

STATE = "var/lib/provisioner"
APT = "apt-get -qy --allow-change-held-packages"
NEWER = {"driver": {"version": "595"}}
OPERATOR = {"driver": {"owner": "operator", "version": "595.91.07"}}


def run(fleet, *argv, **options):
    return result(fleet.start(*argv, **options), argv)


def record(fleet, case, with_state=False):
    """The node's facts, and the plan that they give. `with_state` adds its journal and lock."""
    run(fleet, "check", "--json", "--save-facts", "facts")
    save(f"nodes/{case}/inventory.yaml", fleet.inventory.read_text(), fleet.folder)
    save(f"nodes/{case}/gpu01.json", (fleet.folder / "facts/gpu01.json").read_text())
    plan = run(fleet, "plan", "--json", "--facts", "facts")
    save_json(f"nodes/{case}/plan.json", plan, fleet.folder)
    save("nodes/vendor.asc", (fleet.folder / "vendor.asc").read_text())
    for name in ("journal.json", "lock.json"):
        if with_state and (text := fleet.sh(f"cat /{STATE}/{name}", check=False)):
            save(f"nodes/{case}/{name}", text + "\n")
    print(case, plan["exit"], flush=True)


def record_commands(fleet, case, *commands):
    """Commands that run one after the other, starting from the case's state."""
    results = [run(fleet, *command.split(), "--json") for command in commands]
    save_json(f"nodes/{case}/commands.json", results, fleet.folder)


@contextmanager
def catching(fleet, name, field, target):
    """Records a file of the node at a moment when it has a field that lasts only for seconds."""
    path = Path(podman("mount", fleet.lab.container("gpu01")).strip(), STATE, name)
    stop = threading.Event()

    def watch():
        while not stop.wait(0.05):
            try:
                text = path.read_text()
            except OSError:
                continue
            if json.loads(text).get(field):
                save(target, text)
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


@contextmanager
def webhook():
    class Accepting(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    posts = []
    with HTTPServer(("127.0.0.1", 0), Accepting) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/", posts
        listener.shutdown()


def record_monitoring(fleet):
    with webhook() as (url, posts):
        run(fleet, "remediate", "--json", env={"WEBHOOK": url})
    [state] = fleet.folder.glob("state/provisioner/*.json")
    save("monitoring/webhook-state.json", state.read_text())
    save_json("monitoring/webhook-post.json", posts[0])
    save("monitoring/metrics.prom", (fleet.folder / "metrics.prom").read_text())


def ubuntu(folder):
    own = {"kernel": {"args": ["hugepages=4"]}}
    outputs = {"prometheus_file": "metrics.prom", "webhook": {"env": "WEBHOOK"}}
    with booted(folder / "lab") as fleet:
        fleet.configure(driver={"source": "nvidia"})
        record(fleet, "ubuntu-bare-from-nvidia")
        fleet.configure(**OPERATOR)
        record(fleet, "ubuntu-bare-operator")
        fleet.configure(**own)
        record(fleet, "ubuntu-bare")
        fleet.apply(4, allow="restart")
        record(fleet, "ubuntu-reboot-due", with_state=True)
        record_commands(fleet, "ubuntu-reboot-due", "check", "apply --yes")
        with catching(fleet, "lock.json", "reboots_from", "passing/lock-during-reboot.json"):
            fleet.apply()
        record(fleet, "ubuntu-converged", with_state=True)
        record_commands(
            fleet,
            "ubuntu-converged",
            *("check", "plan", "apply --yes", "remediate", "history", "history --last 1"),
        )
        fleet.configure(**own, **NEWER)
        record(fleet, "ubuntu-branch-upgrade-due")
        fleet.configure(**own, toolkit={"version": "1.19.1"})
        record(fleet, "ubuntu-toolkit-downgrade-due")
        fleet.configure(pin=False)
        record(fleet, "ubuntu-holds-and-arguments-unwanted", with_state=True)
        fleet.configure(**own, driver={"owner": "external", "version": "595"})
        record(fleet, "ubuntu-external-driver")

        fleet.configure(**own)
        run(fleet, "pause", "--json", "--reason", "burn-in")
        fleet.sh("apt-mark unhold libnvidia-container1")
        record(fleet, "ubuntu-paused", with_state=True)
        record_commands(
            fleet, "ubuntu-paused", "check", "apply --yes", "pause --reason longer", "resume"
        )
        fleet.configure(**own, drift=outputs)
        record_monitoring(fleet)
        record(fleet, "ubuntu-hold-lifted", with_state=True)
        record_commands(fleet, "ubuntu-hold-lifted", "check", "plan", "render -o pass")
        fleet.configure(**own, drift={"repair": "safe"})
        record(fleet, "ubuntu-repair-due", with_state=True)
        record_commands(fleet, "ubuntu-repair-due", "remediate")

        fleet.sh(f"{APT} remove nvidia-container-toolkit; nvidia-smi -pm 0")
        fleet.sh(f"sed -i '/runtimes.nvidia/,$d' {CONFIG}")
        fleet.configure(**own)
        record(fleet, "ubuntu-drifted")
        fleet.apply()
        interrupted_upgrade(fleet, folder, own)
        fleet.configure(**own)
        record(fleet, "ubuntu-branch-downgrade-due")


def interrupted_upgrade(fleet, folder, own):
    """An upgrade that is killed in its `after` hook, with the Node still cordoned."""
    hook = "touch hook-ran; while [ -e hold-the-hook ]; do sleep 0.2; done"
    with server.started(folder / "api") as api:
        # With a label, the API server tracks who owns each field, as it does for a real Node.
        api.add_node("gpu01", 4, **{"kubernetes.io/os": "linux"})
        shutil.copy(api.kubeconfig, fleet.folder)
        shutil.copytree(folder / "api/certs", fleet.folder / "certs")
        fleet.configure(
            **own,
            **NEWER,
            cluster={"kubeconfig": "kubeconfig", "timeout": "5s"},
            rollout={"hooks": {"after": ["sh", "-c", hook]}},
        )
        (fleet.folder / "hold-the-hook").touch()
        upgrade = fleet.start("apply", *EVERYTHING)
        until((fleet.folder / "hook-ran").exists, 900)
        record(fleet, "ubuntu-locked", with_state=True)
        record_commands(fleet, "ubuntu-locked", "check", "apply --yes")
        save_json("cordoned-node.json", api.get("/api/v1/nodes/gpu01"))
        upgrade.kill()
        (fleet.folder / "hold-the-hook").unlink()
        upgrade.communicate()
        fleet.apply()


def hgx(folder):
    own = {"gpus": {"count": 8}, "toolkit": {"refuse_env_requests": True}}
    with booted(folder / "lab", hardware="hgx-h100") as fleet:
        fleet.configure(**own)
        record(fleet, "hgx-bare")
        fleet.apply()
        record(fleet, "hgx-converged")
        fleet.configure(**own, **NEWER)
        record(fleet, "hgx-branch-upgrade-due")
        fleet.configure(**own)
        fleet.sh(f"systemctl stop nvidia-fabricmanager; {APT} remove 'nvidia-fabric*'")
        record(fleet, "hgx-drifted")


def rocky(folder):
    with booted(folder / "lab", "rocky-9.6") as fleet:
        fleet.configure(**OPERATOR)
        record(fleet, "rocky-bare-operator")
        fleet.configure()
        record(fleet, "rocky-bare")
        with catching(fleet, "journal.json", "transaction", "passing/journal-during-dnf.json"):
            fleet.apply()
        record(fleet, "rocky-converged", with_state=True)
        fleet.configure(**NEWER)
        record(fleet, "rocky-branch-upgrade-due")
        fleet.configure()
        fleet.sh(": > /etc/dnf/plugins/versionlock.list")
        fleet.sh("find /lib/modules/ -name nvidia.ko -delete")
        record(fleet, "rocky-drifted")


def rhel(folder):
    with booted(folder / "lab", "rhel-9.8") as fleet:
        fleet.configure(**OPERATOR)
        record(fleet, "rhel-bare-operator")
        fleet.apply()
        record(fleet, "rhel-converged-operator")
        fleet.configure()
        record(fleet, "rhel-host-driver-due")


def other_sources(folder):
    with booted(folder / "lab", "ubuntu-22.04") as fleet:
        record(fleet, "jammy-bare")
        fleet.configure(driver={"version": "595", "source": "nvidia"})
        record(fleet, "jammy-bare-from-nvidia")
        fleet.apply()
        record(fleet, "jammy-converged-from-nvidia")
        fleet.configure(driver={"source": "distro"})
        record(fleet, "jammy-change-of-source-due")


if __name__ == "__main__":
    scenarios = {each.__name__: each for each in (ubuntu, hgx, rocky, rhel, other_sources)}
    for name in sys.argv[2:] or scenarios:
        with tempfile.TemporaryDirectory() as scratch:
            scenarios[name](Path(scratch))
