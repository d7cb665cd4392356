"""Each kind of drift is found under its own id, and mended if it can be."""

from tests.nodes.fleet import CONFIG

TOOLKIT = "/etc/nvidia-container-runtime/config.toml"
DAEMON = "/etc/systemd/system/nvidia-persistenced.service.d/*"
GPU = "/sys/bus/pci/devices/0000:47:00.0"
APT = "apt-get -qy --allow-change-held-packages --allow-downgrades"
DEFAULT = '[plugins."io.containerd.grpc.v1.cri".containerd]\ndefault_runtime_name = "nvidia"'
NO_NVIDIA = f"sed -i '/runtimes.nvidia/,$d' {CONFIG}"
VERSIONLOCK = "python3-dnf-plugin-versionlock"
NO_PLUGIN = "rm /usr/lib/python3*/*-packages/dnf-plugins/versionlock.py"
CUT_OFF = f"""
import json
with open("/var/lib/provisioner/journal.json") as file:
    journal = json.load(file)
with open("/var/lib/provisioner/journal.json", "w") as file:
    json.dump(dict(journal, transaction=["{VERSIONLOCK}=4.3.0-1"]), file)
"""

# The id, how to cause it, and how to undo it where the tool cannot. Those in one row do not hide
# each other, and are caused together.
UBUNTU = [
    [
        ("pins.missing", "apt-mark unhold libnvidia-container1"),
        ("repositories.changed", "rm /etc/apt/keyrings/provisioner-*"),
        ("kernel.nouveau_allowed", "rm /etc/modprobe.d/* /usr/lib/modprobe.d/nvidia-*"),
        ("kernel.arguments", "rm /etc/default/grub.d/*"),
        ("persistence.next_boot", f"rm {DAEMON}"),
        ("runtime.missing", NO_NVIDIA),
        ("toolkit.env_accepted", f"sed -i '/unprivileged/s/false/true/' {TOOLKIT}"),
        (
            "toolkit.cdi_spec",
            "mkdir /etc/cdi; echo 'kind: nvidia.com/gpu #libcuda.so.550.1.1' > /etc/cdi/a.yaml",
        ),
        ("fabric_manager.stopped", "systemctl stop nvidia-fabricmanager"),
    ],
    [
        ("persistence.off", "nvidia-smi -pm 0"),
        (
            "runtime.options",
            f"sed -i '/runtimes.nvidia.options/,$s/Cgroup = true/Cgroup = false/' {CONFIG}",
        ),
        ("toolkit.mounts_refused", f"sed -i '/volume-mounts/s/true/false/' {TOOLKIT}"),
        (
            "fabric_manager.mode",
            "sed -i s/^FABRIC_MODE=0/FABRIC_MODE=1/ /usr/share/nvidia/nvswitch/*",
        ),
        (
            "kernel.nouveau_in_initramfs",
            "cd /boot; touch nouveau.ko; tar cf initrd.img-* ./nouveau.ko; touch -d @1 initrd*",
        ),
    ],
    [
        ("toolkit.missing", f"{APT} remove nvidia-container-toolkit"),
        (
            "fabric_manager.missing",
            f"systemctl stop nvidia-fabricmanager; {APT} remove 'nvidia-fabric*'",
        ),
    ],
    [
        ("gpus.count", f"mv {GPU} /run/lab", f"mv /run/lab/0000:47:00.0 {GPU}"),
        ("runtime.stopped", "systemctl stop containerd", "systemctl start containerd"),
        ("toolkit.config_invalid", f"echo '[' >> {TOOLKIT}", f"sed -i '$d' {TOOLKIT}"),
        (
            "fabric_manager.unhealthy",
            "touch /run/lab/stale-partitions",
            "rm /run/lab/stale-partitions",
        ),
    ],
]
RHEL = [
    [
        ("pins.missing", ": > /etc/dnf/plugins/versionlock.list"),
        ("subscription.unregistered", "rm /etc/pki/consumer/*"),
        ("runtime.default", f"echo '{DEFAULT}' >> {CONFIG}"),
    ],
    [
        ("driver.next_boot", "find /lib/modules/ -name nvidia.ko -delete"),
        (
            "toolkit.mixed",
            "rpm -U --oldpackage --nodeps $(find /srv/mirror -name '*container1-1.19*rpm')",
        ),
        ("fabric_manager.next_boot", "systemctl disable nvidia-fabricmanager"),
        # A power cut has left only the plugin's settings.
        ("pins.plugin", f"{NO_PLUGIN}; rpm --erase --justdb {VERSIONLOCK}"),
    ],
    [
        # A power cut came after rpm had recorded the package, and before its script ran.
        # The finding waits for the subscription's repositories, so it shares no row with them.
        ("pins.plugin", f"{NO_PLUGIN}; python3 -c '{CUT_OFF}'"),
    ],
    [
        (
            "subscription.repos_off",
            "sed -i 's/manage_repos = 1/manage_repos = 0/' /etc/rhsm/rhsm.conf",
        ),
        (
            "driver.mismatch",
            "sed -i s/580.178.04/580.95.05/ /proc/driver/nvidia/version /sys/module/nvidia/version",
        ),
    ],
    [
        (
            "gpus.off_bus",
            f"printf '\\377\\377' > {GPU}/config",
            f"printf '\\336\\020' > {GPU}/config",
        ),
        ("runtime.config_invalid", f"echo '[' >> {CONFIG}", f"sed -i '$d' {CONFIG}"),
        ("pins.plugin", "echo plugins=0 >> /etc/dnf/dnf.conf", "sed -i '$d' /etc/dnf/dnf.conf"),
    ],
]
SETTINGS = {
    "gpus": {"count": 8},
    "toolkit": {"refuse_env_requests": True},
    "runtime": {"default": False},
    "kernel": {"args": ["hugepages=4"]},
}


def assert_each_is_found_and_mended(fleet, rows):
    fleet.configure(**SETTINGS)
    assert fleet.apply().node()["findings"] == []
    for row in rows:
        fleet.sh("\n".join(case[1] for case in row))
        found = fleet.check(3).ids()
        assert [case[0] for case in row if case[0] not in found] == []
        fleet.sh("\n".join(undo for case in row for undo in case[2:]))
        assert fleet.apply().node()["findings"] == []


def test_each_is_found_and_mended_with_apt(boot_converged):
    assert_each_is_found_and_mended(boot_converged(hardware="hgx-h100"), UBUNTU)


def test_each_is_found_and_mended_with_dnf(boot_converged):
    assert_each_is_found_and_mended(boot_converged("rhel-9.8", "hgx-h100"), RHEL)
