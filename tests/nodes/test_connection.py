"""Reaching nodes and repositories, and keeping secrets while doing so."""

import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from lab import debian
from lab.host import podman
from tests.nodes.fleet import EVERYTHING, finish

SUDO = "sudo-marker {{ 7*7 }} '$(id)'"
PROXY = "proxy-marker/@:{{ x }}%41"
MARKERS = re.compile(rb"sudo-marker|proxy-marker|parent-marker")


def test_a_bad_node_costs_only_itself(boot_converged):
    fleet = boot_converged(count=4)
    fleet.configure(rollout={"max_unavailable": 4})
    for name in ("gpu01", "gpu04"):
        fleet.unload_driver(name)
    before = (fleet.boot_id("gpu04"), fleet.files("gpu04"))
    fleet.sh("touch /etc/lab/wedged", "gpu02")
    podman("stop", "--time", "0", fleet.lab.container("gpu03"))
    known = fleet.folder / "known_hosts"
    known.write_text("".join(known.read_text().splitlines(keepends=True)[:3]))

    result = fleet.apply(1)
    states = [result.node(name)["state"] for name in fleet.lab.addresses]
    assert states == ["changed", "failed", "unreachable", "unreachable"]
    assert result.ids("gpu02") == ["gpus.hung"]
    assert fleet.sh("pgrep -f 'nvidia_sm[i]' || true", "gpu02") == ""
    assert "the host key is not known" in result.node("gpu04")["error"]["cause"]
    assert (fleet.boot_id("gpu04"), fleet.files("gpu04")) == before


def test_a_bastion_is_used_and_a_changed_host_key_is_refused(boot):
    fleet = boot(count=2)
    first, second = fleet.lab.addresses.values()
    fleet.write("/etc/ssh/sshd_config.d/only.conf", f"AllowUsers lab@{first}\n", "gpu02")
    fleet.sh("systemctl restart ssh", "gpu02")
    assert "login refused" in fleet.check(1).node("gpu02")["error"]["cause"]
    fleet.configure(nodes={"gpu02": {"ssh": {"become_password": {"env": "UNSET_PASSWORD"}}}})
    without_secret = fleet.check(1)
    assert without_secret.node()["state"] == "drifted"
    assert "UNSET_PASSWORD" in without_secret.node("gpu02")["error"]["cause"]
    fleet.configure(nodes={"gpu02": {"ssh": {"bastion": f"lab@{first}:22"}}})
    assert fleet.check(3).node("gpu02")["state"] == "drifted"

    known = fleet.folder / "known_hosts"
    known.write_text(f"{first} {known.read_text().splitlines()[1].removeprefix(second)}\n")
    assert "not the known one" in fleet.check(1).node()["error"]["cause"]


def test_a_typed_password_works_with_sudo_rs(boot):
    fleet = boot("ubuntu-26.04")
    fleet.copy(debian.program("trixie", "sudo-rs", "sudo-rs").resolve(), "/usr/bin/sudo")
    fleet.sh("chown root:root /usr/bin/sudo; chmod 4755 /usr/bin/sudo")
    assert "sudo-rs" in fleet.sh("sudo --version 2>&1")
    fleet.sh("chpasswd", stdin=f"lab:{SUDO}\n")

    def cause(result):
        return result.node()["error"]["cause"]

    fleet.sh("rm /etc/sudoers.d/lab")
    assert "does not let this user run commands as root" in cause(fleet.check(1))
    fleet.write("/etc/sudoers.d/lab", "lab ALL=(ALL) ALL\n")
    assert "or pass -K" in cause(fleet.check(1))
    refused = fleet.with_typed_password("sudo-marker-wrong", "check", "--json", expect=1)
    assert "sudo refused the password" in cause(refused)

    first_boot = fleet.boot_id()
    applied = fleet.with_typed_password(SUDO, "apply", *EVERYTHING, "-v", expect=0)
    assert fleet.boot_id() != first_boot
    assert len(fleet.smi("name")) == 4
    logged = [log.read_text() for log in fleet.logs()]
    assert not MARKERS.search("".join([applied.out, applied.err, *logged]).encode())


def company_network(fleet):
    """Repositories are behind a proxy with a login and a private CA, and sudo has a password."""
    fleet.sh(
        "cd /root; openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -days 2 "
        "-subj /CN=mirror.test -addext subjectAltName=DNS:mirror.test; "
        "echo 'lab ALL=(ALL) ALL' > /etc/sudoers.d/lab; rm /etc/apt/sources.list.d/*"
    )
    fleet.sh("chpasswd", stdin=f"lab:{SUDO}\n")
    fleet.write("/root/login", f"svc:{PROXY}")
    fleet.write(
        "/etc/systemd/system/gateway.service",
        "[Service]\nExecStart=/opt/lab/gateway.py /root/cert /root/key /root/login\n"
        "[Install]\nWantedBy=multi-user.target\n",
    )
    fleet.sh("systemctl enable --now gateway")
    (fleet.folder / "ca.pem").write_text(fleet.sh("cat /root/cert"))
    (fleet.folder / "archive.asc").write_text(fleet.sh("cat /usr/share/keyrings/lab-archive.asc"))
    return {
        "ssh": {"become_password": {"env": "SUDO_SECRET"}},
        "ca_file": "ca.pem",
        "proxy": {
            "url": "http://127.0.0.1:3128",
            "username": "svc",
            "password": {"command": ["printenv", "PROXY_SECRET"]},
        },
        "repositories": {
            "distro": {"url": "https://mirror.test/ubuntu", "key": "archive.asc"},
            "toolkit": {"url": "https://mirror.test/toolkit", "key": None},
        },
    }


def leaks(process, scratch):
    """Where a marker shows while the command runs, and the names of the files searched."""
    found, seen = set(), set()
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            for child in psutil.Process(process.pid).children(recursive=True):
                # Until it has called exec, a child is a copy of the command itself.
                argv = " ".join(child.cmdline())
                own = "-m provisioner " in argv or argv.startswith("printenv") or not argv
                if not own and MARKERS.search(f"{argv} {child.environ()}".encode()):
                    found.add(argv)
            for path in filter(Path.is_file, scratch.rglob("*")):
                seen.add(path.name)
                if MARKERS.search(path.read_bytes()):
                    found.add(str(path))
        time.sleep(0.05)
    return found, seen


def test_a_company_network_works_and_no_secret_gets_out(boot):
    fleet = boot()
    settings = company_network(fleet)
    env = {"SUDO_SECRET": SUDO, "PROXY_SECRET": PROXY, "UNRELATED": "parent-marker"}

    assert "set ssh.become_password" in fleet.check(1).node()["error"]["cause"]
    fleet.configure(**settings)
    assert "SUDO_SECRET" in fleet.run("check", expect=2).err
    wrong = fleet.check(3, env={**env, "PROXY_SECRET": "proxy-marker-wrong"})
    assert "407" in wrong.finding("repositories.unreachable")["summary"]
    fleet.configure(**{**settings, "ca_file": None})
    untrusted = fleet.check(3, env=env)
    assert "certificate" in untrusted.finding("repositories.unreachable")["summary"]

    fleet.configure(**settings)
    fleet.check(3, "--save-facts", "facts", env=env)
    fleet.run("render", "-o", "rendered", expect=0, env=env)
    assert "changed: [gpu01]" in fleet.playbook("rendered", "--check", env=env)
    with tempfile.TemporaryDirectory(prefix="leaks", dir="/tmp") as scratch:
        process = fleet.start("apply", *EVERYTHING, "-v", env={**env, "TMPDIR": scratch})
        with ThreadPoolExecutor(1) as pool:
            watching = pool.submit(leaks, process, Path(scratch))
            applied = finish(process, 0)
        found, seen = watching.result()
        assert os.listdir(scratch) == []
    assert {"command", "inventory.json"} <= seen
    assert found == set()
    assert "TASK [" in applied.err

    printed = "".join(result.out + result.err for result in (wrong, untrusted, applied))
    assert not MARKERS.search(printed.encode())
    for path in filter(Path.is_file, fleet.folder.rglob("*")):
        assert not MARKERS.search(path.read_bytes()), path
    on_node = (
        "journalctl -a; grep -rah marker /etc /var/log /var/lib/provisioner /var/tmp /tmp /home"
    )
    assert not MARKERS.search(fleet.sh(on_node, check=False).encode())
