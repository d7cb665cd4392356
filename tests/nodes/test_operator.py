"""Nodes whose driver comes from the GPU Operator's container, or from someone else."""

import hashlib
import json
import threading

from lab.redhat import VAULT_KERNEL
from lab.rpms import ARCH

OPERATOR = {"driver": {"owner": "operator", "version": "595.91.07"}}
MARKER = "red-hat-marker"
RUNNING = "cat /proc/sys/kernel/osrelease"


def converges_once(fleet, **options):
    fleet.apply(**options)
    assert fleet.sh("ls /sys/module") == ""
    before = fleet.files()
    again = fleet.apply(**options)
    assert (again.node()["state"], again.done()) == ("ok", [])
    assert fleet.files() ^ before == set()


def test_ubuntu_leaves_a_kernel_whose_headers_the_archive_dropped(boot):
    fleet = boot()
    fleet.sh("apt-get update; apt-get -y install linux-image-aws=6.8.0-1018")
    fleet.sh("apt-get -y purge linux-image-generic linux-image-6.8.0-90-generic")
    # A copy on the host is of no use to the container.
    fleet.write("/lib/modules/6.8.0-1018-aws/build/Makefile", "")
    fleet.reboot()
    assert fleet.sh(RUNNING) == "6.8.0-1018-aws"
    fleet.configure(**OPERATOR)
    converges_once(fleet)
    assert fleet.sh(RUNNING) == "6.8.0-1062-aws"
    assert (fleet.holds(), fleet.sh("dpkg -l | grep -c nvidia", check=False)) == (set(), "0")

    # The Operator's own module is not drift.
    fleet.write("/run/lab/driver/nvidia/version", "NVRM version: Open Kernel Module  595.91.07  x")
    assert fleet.check(0).finding("health.partly_read")["severity"] == "warning"

    # The host has no nvidia-smi to read or reset a GPU with, but its log counts.
    fleet.klog("NVRM: Xid (PCI:0000:37:00): 95, pid=7, name=python3, Uncontained: FBHUB")
    found = fleet.apply(4, allow="restart").finding("health.xid")
    assert (found["gpus"], found["disruption"]) == (["0000:37:00.0"], "reboot")
    assert fleet.apply().done() == ["reboot"]

    # The headers go from the archive, with no change on the node.
    fleet.sh(
        "mkdir /tmp/old; cp -r /srv/mirror/ubuntu/dists/noble-security/. /tmp/old; "
        "mount --bind /tmp/old /srv/mirror/ubuntu/dists/noble-updates"
    )
    assert fleet.check(1).ids() == ["kernel.headers_unknown"]
    fleet.sh("sed -i 's/ noble-updates//' /etc/apt/sources.list.d/ubuntu.sources")
    fleet.sh("rm -f /etc/apt/sources.list.d/provisioner-distro.sources")
    assert fleet.check(3).ids() == ["kernel.unsupported"]


def test_a_host_driver_is_only_verified_if_external_and_removed_for_the_operator(boot_converged):
    fleet = boot_converged()
    fleet.configure(pin=False)
    fleet.apply()
    fleet.configure(driver={"owner": "external", "version": "595"})
    before = fleet.files()
    assert fleet.apply(3).finding("driver.version")["disruption"] is None
    fleet.configure(driver={"owner": "external"})
    # The journal notes, once, that a person has applied new settings.
    assert fleet.apply().done() == []
    noted = fleet.files()
    journal = {"/var/lib/provisioner", "/var/lib/provisioner/journal.json"}
    assert {line.split()[0] for line in noted ^ before} == journal
    assert fleet.apply().done() == []
    assert fleet.files() == noted

    fleet.configure(**OPERATOR)
    assert fleet.apply(4, allow="restart").finding("driver.on_host")["disruption"] == "reboot"
    converges_once(fleet)
    assert fleet.sh("command -v nvidia-smi || true") == ""


def test_rhel_behind_rhui_is_registered_and_no_credential_gets_out(boot):
    fleet = boot("rhel-9.8")
    digests = [hashlib.sha256(text.encode()).hexdigest() for text in (MARKER, f"ana:{MARKER}")]
    fleet.write("/etc/lab/accounts.json", json.dumps({"1234": digests}))
    secret, env = {"env": "RHSM"}, {"RHSM": MARKER}
    rhui = fleet.sh("cat /etc/yum.repos.d/redhat-rhui.repo")
    fleet.sh("touch /etc/yum.repos.d/redhat.repo")

    fleet.configure(**OPERATOR, rhel={"org": None, "activation_key": None})
    unregistered = fleet.check(3)
    assert {"subscription.unregistered", "subscription.empty_repo_file"} <= {*unregistered.ids()}
    assert unregistered.finding("subscription.unregistered")["disruption"] is None

    processes, stop = [], threading.Event()

    def watch():
        while not stop.wait(0.3):
            processes.append(fleet.sh("ps axeww", check=False))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        fleet.configure(**OPERATOR, rhel={"activation_key": secret, "release": "9.8"})
        results = [fleet.apply(1, "-v", env={"RHSM": f"{MARKER}-wrong"})]
        assert "None of the activation keys" in results[0].node()["error"]["cause"]
        fleet.sh("dnf -q makecache")
        fleet.run("render", "-o", "rendered", expect=0, env=env)
        results.append(fleet.apply(0, "-v", env=env))
        assert fleet.sh("subscription-manager release --show") == "Release: 9.8"

        fleet.sh("rm /etc/pki/consumer/cert.pem")
        login = {"activation_key": None, "username": "ana", "password": secret}
        fleet.configure(**OPERATOR, rhel=login)
        results.append(fleet.apply(0, "-v", env=env))
    finally:
        stop.set()
        watcher.join()
    assert any("runpy" in listing for listing in processes)
    on_node = fleet.sh(f"journalctl -a; grep -ra {MARKER} /etc /var /tmp /home /root", check=False)
    assert MARKER not in "".join([*processes, on_node, *(r.out + r.err for r in results)])
    fleet.check(0, "--save-facts", "facts")
    assert not [
        p for p in fleet.folder.rglob("*") if p.is_file() and MARKER.encode() in p.read_bytes()
    ]

    # Once registered, the node needs no credential.
    converges_once(fleet)
    assert fleet.sh("cat /etc/yum.repos.d/redhat-rhui.repo") == rhui

    fleet.sh("subscription-manager config --rhsm.manage_repos=0")
    assert fleet.check(3).ids() == ["subscription.repos_off"]
    fleet.apply(allow="safe")

    # RHUI has the headers, but that is not where the container looks.
    fleet.sh("sed -i '/appstream/,/^$/s/enabled = 1/enabled = 0/' /etc/yum.repos.d/redhat.repo")
    assert "only other repositories" in fleet.check(3).finding("kernel.unsupported")["summary"]

    fleet.configure(**OPERATOR, rhel={"org": "999"})
    conflict = fleet.apply(3)
    assert (conflict.finding("subscription.conflict")["observed"], conflict.done()) == ("1234", [])


def test_rocky_takes_a_kernel_from_its_own_vault_and_stays_on_its_release(boot):
    fleet = boot("rocky-9.6")
    fleet.write(
        "/root/forbid.py",
        "from http.server import *\nclass H(BaseHTTPRequestHandler):\n"
        "  def do_GET(self): self.send_error(403)\n"
        "HTTPServer(('127.0.0.1', 8080), H).serve_forever()",
    )
    fleet.sh("systemd-run python3 /root/forbid.py")
    fleet.configure(
        **OPERATOR, repositories={"rocky_vault": {"url": "http://127.0.0.1:8080/vault"}}
    )
    before = fleet.files()
    assert "403" in fleet.apply(3).finding("repositories.unreachable")["summary"]
    assert fleet.files() ^ before == set()
    fleet.sh("dnf -q makecache")

    fleet.configure(**OPERATOR)
    converges_once(fleet)
    assert fleet.sh(RUNNING) == f"{VAULT_KERNEL}.{ARCH}"
    assert fleet.sh("rpm -q --qf '%{VERSION}' rocky-release") == "9.6"
    assert "/9.6/AppStream/$basearch/os" in fleet.sh("cat /etc/yum.repos.d/provisioner-rocky*")
    assert len(fleet.sh("rpm -q kernel-core").split()) == 2
