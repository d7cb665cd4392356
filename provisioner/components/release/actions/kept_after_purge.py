"""What we may have done to a node that even --purge leaves, and why."""

from typing import Any, Dict, List

from provisioner.components.imex import probe

_HANDLER = "we have no record of creating it, and GPU containers need its nvidia handler"
_SETTINGS = "it is its package's file, and the service needs any settings that we gave it"
_KEYRING = "it is where NVIDIA's instructions put the key, so other sources may use it"
_DKMS_KEY = (
    "DKMS signs with it, and the firmware may trust it. If DKMS is older than 3.0.4 and you gave "
    "secure_boot.signing.key, it is the fleet's key, whose private half thus stays on the node"
)
# grubby makes this file, if there is none, when it changes the arguments of all kernels.
GRUBBYS_FILE = "/etc/kernel/cmdline"
WHY_GRUBBYS_FILE_STAYS = (
    "it is grubby's, and new kernels get their arguments from it. After a purge, see that "
    "grubby has taken any of ours out of it"
)

# Each glob has a word that a file must hold to be worth naming, and the reason that it stays.
FILES = {
    "/etc/containerd/*.toml": ("nvidia", _HANDLER),
    "/etc/containerd/*/*.toml": ("nvidia", _HANDLER),
    "/etc/k0s/containerd.d/*.toml": ("nvidia", _HANDLER),
    "/etc/crio/crio.conf.d/99-nvidia.toml": ("nvidia", _HANDLER),
    "/etc/docker/daemon.json": ("nvidia", _HANDLER),
    "/etc/nvidia-container-runtime/config.toml": ("", _SETTINGS),
    "/usr/share/nvidia/nvswitch/fabricmanager.cfg": ("", _SETTINGS),
    "/etc/nvidia-imex/*.cfg": ("", _SETTINGS),
    "/etc/cdi/*": ("nvidia", "containers find the GPUs through it"),
    "/var/run/cdi/*": ("nvidia", "containers find the GPUs through it"),
    "/usr/share/keyrings/cuda-*.gpg": ("", _KEYRING),
    "/usr/share/keyrings/nvidia-*.gpg": ("", _KEYRING),
    "/var/lib/dkms/mok.*": ("", _DKMS_KEY),
    "/var/lib/shim-signed/mok/MOK.*": ("", _DKMS_KEY),
    "/etc/dnf/modules.d/nvidia-driver.module": (
        "enabled",
        "it keeps dnf on the driver's branch: `dnf module reset nvidia-driver` ends that",
    ),
    "/var/tmp/provisioner-*": ("", "it may be the scratch folder of a `plan` that is running"),
}

# secure_boot/actions/signing.py keeps each key that it replaces, under a name with the time.
REPLACED_KEY = r"/backups/(?!etc/dkms/provisioner/).*\.\d{4}-\d\d-\d\dT[\d:]+Z$"
WHY_A_REPLACED_KEY_STAYS = "it may be the only copy of a signing key that was here before ours"


def other_than_files(record: Dict[str, Any]) -> Dict[str, str]:
    """Return what stays and is no file, each with its reason. `record` is the journal."""
    found = {
        "packages, with their services and downloads": "the node needs them to go on working",
        "any enrolled or imported key, subscription, ECC mode and work of a site's role": (
            "to undo them could stop the node from working"
        ),
    }
    if record.get("imex", {}).get("masked"):
        found["the mask of nvidia-imex.service"] = "the DRA driver runs its own IMEX daemon"
    return found


def forgotten_with_the_journal(record: Dict[str, Any]) -> List[str]:
    """Return a warning with what IMEX's files held before us, which only the journal knows."""
    imex = record.get("imex", {})
    earlier = [f"{key}={value}" for key, value in imex.get("settings", {}).items() if value]
    addresses = probe.addresses(imex.get("node_list", {}).get("text"))
    if addresses:
        earlier.append(f"the nodes {', '.join(addresses)}")
    if not earlier:
        return []
    return [f"from now on: nothing records that, before us, IMEX had {' and '.join(earlier)}"]
