"""Load nvidia_uvm and make its device nodes, now and at every boot."""

from provisioner.components.driver.probe import devices
from provisioner.remote.shell import Failure, Reply, must, put, read, run

SCRIPT = "/usr/local/sbin/provisioner-nvidia-devices"
UNIT = "provisioner-nvidia-devices.service"
_SCRIPT_TEXT = """\
#!/bin/sh
# Managed by provisioner. An unprivileged CUDA process can do none of this for itself.
set -eu
[ -e /sys/module/nvidia_uvm ] || modprobe nvidia-uvm
# Docker leaves a folder where it was told to mount a node that was not there.
for path in /dev/nvidiactl /dev/nvidia[0-9]* /dev/nvidia-uvm /dev/nvidia-uvm-tools; do
    [ ! -d "$path" ] || rmdir "$path"
done
# Run as root, it makes the GPUs' own nodes.
nvidia-smi -L > /dev/null || true

major=$(sed -n 's/^ *\\([0-9]*\\) nvidia-uvm$/\\1/p' /proc/devices)
make_node() {
    # The major number can change each time that the module loads.
    if [ -c "$1" ] && [ "$((0x$(stat -c %t "$1")))" != "$major" ]; then rm "$1"; fi
    [ -e "$1" ] || mknod -m 666 "$1" c "$major" "$2"
}
make_node /dev/nvidia-uvm 0
make_node /dev/nvidia-uvm-tools 1

# Without these links, systemd takes the GPUs from running containers whenever it reloads.
if command -v nvidia-ctk > /dev/null; then
    nvidia-ctk system create-dev-char-symlinks --create-all || echo "/dev/char has no links" >&2
fi
"""
_UNIT_TEXT = f"""\
# Managed by provisioner.
[Unit]
Description=NVIDIA's unified memory module and device nodes
ConditionPathExists=/usr/bin/nvidia-smi
After=systemd-modules-load.service systemd-udev-trigger.service
Before=nvidia-cdi-refresh.service containerd.service docker.service crio.service
Before=kubelet.service slurmd.service

[Service]
Type=oneshot
ExecStart={SCRIPT}
TimeoutStartSec=300

[Install]
WantedBy=multi-user.target
"""


def converge(need_links: bool, check: bool) -> Reply:
    """`need_links` says that the links in /dev/char are needed, and not merely welcome."""
    unit_path = "/etc/systemd/system/" + UNIT
    is_enabled = run(["systemctl", "is-enabled", UNIT]).rc == 0
    is_installed = is_enabled and read(SCRIPT) == _SCRIPT_TEXT and read(unit_path) == _UNIT_TEXT
    if is_installed and _is_in_effect(need_links):
        return {"changed": False}
    if not check:
        put(SCRIPT, _SCRIPT_TEXT.encode(), 0o755)
        done = run(["sh", SCRIPT], 300)
        if done.rc or (need_links and devices.collect().get("unlinked")):
            raise Failure(f"{SCRIPT} failed:\n{done.tail(4)}")
        put(unit_path, _UNIT_TEXT.encode())
        # A reload is just what would cut containers off, and the next boot needs none.
        must(["systemctl", "enable", "--no-reload", UNIT])
    return {"changed": True}


def _is_in_effect(need_links: bool) -> bool:
    found = devices.collect()
    if not found or not found["uvm_loaded"] or (need_links and found["unlinked"]):
        return False
    nodes = found["nodes"]
    if not {"/dev/nvidiactl", *devices.UVM_NODES} <= nodes.keys():
        return False
    if any(node["is_folder"] for node in nodes.values()):
        return False
    return all(nodes[path]["major"] in (None, found["uvm_major"]) for path in devices.UVM_NODES)
