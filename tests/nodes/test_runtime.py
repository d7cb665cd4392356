"""The nvidia runtime, in real containerd daemons."""

import tomllib

import pytest

from lab import debian
from provisioner.components.runtime.actions import activate
from provisioner.components.runtime.probe import cri
from tests.nodes.fleet import CONFIG, slow, until

SECRET = "hunter2-registry-marker"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
CRI_3 = "plugins.'io.containerd.cri.v1.runtime'"
BINARY = "/usr/bin/nvidia-container-runtime"
DROP_IN = "/etc/containerd/conf.d/99-nvidia.toml"
IMPORTS = 'imports = ["/etc/containerd/conf.d/*.toml"]\n'


def runc(plugin):
    table = f"{plugin}.containerd.runtimes.runc"
    options = f"[{table}.options]\nSystemdCgroup = true\n"
    return f'[{table}]\nruntime_type = "io.containerd.runc.v2"\n' + options


def login(plugin):
    return f'[{plugin}.registry.configs."registry.example.com".auth]\npassword = "{SECRET}"\n'


def live(fleet, address="/run/containerd/containerd.sock"):
    return fleet.call(cri.handlers, address=address)


def start(fleet, files, major=1):
    fleet.sh("systemctl stop containerd; rm -rf /etc/containerd/* /usr/local/bin/containerd")
    fleet.sh("[ -e /root/containerd-1 ] || cp /usr/bin/containerd /root/containerd-1")
    if major == 2:
        fleet.copy(debian.program("sid", "containerd", "containerd"), "/root/containerd-2")
    fleet.sh(f"cp /root/containerd-{major} /usr/bin/containerd; rm -rf /var/lib/containerd/*")
    for path, text in files.items():
        fleet.write(path, text)
    fleet.sh("systemctl reset-failed; systemctl start containerd")


def dump(fleet):
    config = tomllib.loads(fleet.sh("containerd config dump || containerd config default"))
    del config["imports"]
    return config


def significant(table):
    cleaned = {k: significant(v) if isinstance(v, dict) else v for k, v in table.items()}
    return {key: value for key, value in cleaned.items() if value and key != "nvidia"}


NVIDIA = runc(CRI).replace("runtimes.runc", "runtimes.nvidia") + f'BinaryName = "{BINARY}"\n'
WITH_NVIDIA = f"version = 2\n{runc(CRI)}{NVIDIA}"
OTHER = "/etc/containerd/conf.d/registry.toml"
LAYOUTS = {
    "1.7, version 1": slow(1, {CONFIG: runc("plugins.cri") + login("plugins.cri")}, CONFIG),
    "1.7, version 2": (1, {CONFIG: f"version = 2 # keep me\n{runc(CRI)}{login(CRI)}"}, CONFIG),
    "1.7, no file": slow(1, {}, CONFIG),
    "1.7, an import owns the plugin": (
        1,
        {CONFIG: f"version = 2\n{IMPORTS}{runc(CRI)}", OTHER: f"version = 2\n{login(CRI)}"},
        OTHER,
    ),
    "2, version 2": (2, {CONFIG: f"version = 2\n{IMPORTS}{runc(CRI)}{login(CRI)}"}, DROP_IN),
    "2, version 3": slow(2, {CONFIG: f"version = 3\n{runc(CRI_3)}"}, CONFIG),
    "2, version 3 with imports": (2, {CONFIG: f"version = 3\n{IMPORTS}{runc(CRI_3)}"}, DROP_IN),
}


@pytest.mark.parametrize(("major", "files", "edited"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_effective_config_differs_only_by_the_nvidia_runtime(fleet, major, files, edited):
    start(fleet, files, major)
    before, options = dump(fleet), significant(live(fleet)["options"]["runc"])
    checked = fleet.run("plan", "-v", expect=3)
    if SECRET in "".join(files.values()):
        # What these write is searched below.
        fleet.check(3, "--save-facts", "facts")
        fleet.run("render", "-o", "rendered", "--allow", "restart", expect=0)
    applied = fleet.apply(0, "-v", allow="restart")

    running = live(fleet)
    assert running["default"] == "runc"
    assert significant(running["options"]["nvidia"]) == {**options, "BinaryName": BINARY}
    assert significant(dump(fleet)) == significant(before)
    assert fleet.sh("grep -rl nvidia /etc/containerd") == edited
    for path, text in files.items():
        assert set(text.splitlines()) <= set(fleet.sh(f"cat {path}").splitlines())

    assert SECRET not in checked.out + checked.err + applied.out + applied.err
    for path in fleet.folder.rglob("*"):
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path
    assert SECRET not in fleet.sh("journalctl -t sudo -t sshd; cat /var/lib/provisioner/*.json")


def test_a_file_that_the_daemon_has_not_read_is_not_green(fleet):
    start(fleet, {CONFIG: f"version = 2\n{runc(CRI)}"})
    fleet.write(CONFIG, WITH_NVIDIA)
    assert fleet.check(3).ids() == ["runtime.restart_needed"]
    assert fleet.apply(allow="restart").done() == ["restart containerd"]

    fleet.configure(runtime={"default": True})
    fleet.apply(allow="restart")
    assert live(fleet)["default"] == "nvidia"
    fleet.configure(runtime={"default": False})
    fleet.apply(allow="restart")
    assert live(fleet)["default"] == "runc"


def test_the_old_file_is_restored_if_containerd_does_not_come_back(fleet):
    original = f"version = 2\n{runc(CRI)}"
    start(fleet, {CONFIG: original})
    guard = "/etc/systemd/system/containerd.service.d/picky.conf"
    fleet.write(guard, f"[Service]\nExecStartPre=/bin/sh -c '! grep -q nvidia {CONFIG}'\n")
    fleet.sh("systemctl daemon-reload")
    error = fleet.apply(1, allow="restart").node()["error"]
    assert "was restored, and the runtime is running again" in error["cause"]
    assert fleet.sh(f"cat {CONFIG}") == original.strip()
    assert list(live(fleet)["options"]) == ["runc"]
    fleet.sh(f"rm {guard}; systemctl daemon-reload")
    fleet.apply(allow="restart")


def test_an_edit_that_would_change_other_settings_is_undone_before_any_restart(fleet):
    original = f"version = 2\n{IMPORTS}{runc(CRI)}"
    start(fleet, {CONFIG: original})
    daemon = {"unit": "containerd.service", "binary": "/usr/bin/containerd", "config": CONFIG}
    daemon |= {"address": "/run/containerd/containerd.sock", "kind": "containerd"}
    # On containerd 1, this drop-in would silently take SystemdCgroup from runc.
    drop_in = f'version = 2\n[{CRI}.containerd.runtimes.nvidia]\nruntime_type = "x"\n'
    pid = fleet.pid("containerd")
    reply = fleet.call(
        activate,
        path=DROP_IN,
        old=None,
        new=fleet.sh("base64 -w0", stdin=drop_in),
        daemon={**daemon, "default": "runc", "options": {}, "is_current": False},
        check=False,
    )
    assert "would also change" in reply["msg"]
    assert "SystemdCgroup" in reply["msg"]
    assert (fleet.sh("ls -A /etc/containerd/conf.d"), fleet.pid("containerd")) == ("", pid)
    start(fleet, {CONFIG: WITH_NVIDIA})


def test_a_broken_file_or_a_disabled_cri_is_reported_and_left_alone(fleet):
    start(fleet, {CONFIG: 'disabled_plugins = ["cri"]\n'})
    assert fleet.apply().finding("runtime.cri_disabled")["severity"] == "warning"
    fleet.write(CONFIG, f"version = 2\npassword = {SECRET}\n[plugins\n")
    pid, result = fleet.pid("containerd"), fleet.apply(3)
    assert result.ids() == ["runtime.config_invalid"]
    assert SECRET not in result.out + result.err
    assert fleet.pid("containerd") == pid
    start(fleet, {})
    fleet.apply(allow="restart")


@pytest.mark.parametrize(("release", "major", "version"), [slow("1.35.2", 1, 2), ("1.36.1", 2, 3)])
def test_k0s_gets_a_drop_in_of_its_own_version(fleet, release, major, version):
    start(fleet, {}, major)
    fleet.configure(runtime={"kind": "k0s"})
    assert fleet.apply(4).ids() == ["runtime.absent"]

    socket = "/run/k0s/containerd.sock"
    fleet.sh(f"/opt/lab/k0s.py install {release}")
    until(lambda: fleet.sh(f"ls {socket}", check=False))
    fleet.apply(allow="restart")
    assert fleet.sh("ls -A /etc/k0s/containerd.d") == "nvidia.toml"
    assert tomllib.loads(fleet.sh("cat /etc/k0s/containerd.d/nvidia.toml"))["version"] == version
    running = live(fleet, socket)
    assert (running["default"], running["options"]["nvidia"]["BinaryName"]) == ("runc", BINARY)
    assert fleet.sh("ls /etc/containerd") == ""

    fleet.sh("systemctl disable --now k0sworker; rm -rf /etc/k0s /run/k0s")
    start(fleet, {CONFIG: WITH_NVIDIA})
