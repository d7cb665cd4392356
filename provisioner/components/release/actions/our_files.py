"""Every file of ours on a node: how it is recognised, when it goes, and what follows from that.

Whatever a role or an action writes belongs here or in `kept_after_purge.py`, and a test holds
them to it. A path is spelt out only where a role or the controller's code has it, or as a glob.
"""

import hashlib
import os
import re
from typing import Callable, Dict, NamedTuple, Optional

from provisioner.components.automatic_updates import probe as guard
from provisioner.components.boot.probe import command_line
from provisioner.components.diagnostics.actions import run as diagnostics
from provisioner.components.driver.probe import building
from provisioner.components.driver_options import probe as driver_options
from provisioner.components.fabric_manager import probe as fabric
from provisioner.components.mig.actions import record as mig_record
from provisioner.components.packages.probe import REBOOT_OWED
from provisioner.components.peer_memory.probe import BOOT_SCRIPT
from provisioner.components.secure_boot import probe as secure_boot
from provisioner.components.secure_boot.actions import signing
from provisioner.components.site import probe as site
from provisioner.components.tuning.actions import record as tuning_record
from provisioner.packaging.node import base as packaging
from provisioner.remote import boot_unit, journal

# Whether a file's text is such as we write. Links, keys and records have None.
Recogniser = Optional[Callable[[str], bool]]

_DEVICES_UNIT_TEMPLATE = "roles/driver/templates/provisioner-nvidia-devices.service.j2"
_DEVICES_SCRIPT_TEMPLATE = "roles/driver/templates/provisioner-nvidia-devices.sh.j2"
# A node has no templates, so it gets the `template_digest` of each text that one has had. When a
# template changes, tests/unit/components/test_release.py prints the digest to add. Keep the old.
TEMPLATE_DIGESTS = {
    _DEVICES_UNIT_TEMPLATE: ("89bd6823779499b4",),
    _DEVICES_SCRIPT_TEMPLATE: ("a02da1339b9f4516",),
}


class Part(NamedTuple):
    """Files that need each other. If one has to stay, all do."""

    files: Dict[str, Recogniser]  # by their globs, in the order in which they go
    afterwards: str = ""  # what their removal changes, and when
    needs_purge: bool = True
    is_each_alone: bool = False  # every file that a glob finds is a part by itself


def _only_lines(*patterns: str) -> Recogniser:
    allowed = re.compile("|".join(["", "(#|//) (Managed|Written) by provisioner.*", *patterns]))
    return lambda text: all(allowed.fullmatch(line.strip()) for line in text.splitlines())


def template_digest(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:16]


def _from_template(template: str) -> Recogniser:
    """Return a recogniser of every text that this template has had."""
    return lambda text: template_digest(text) in TEMPLATE_DIGESTS[template]


def _links(unit: str) -> Dict[str, Recogniser]:
    return {f"/etc/systemd/system/*.{kind}/{unit}": None for kind in ("wants", "requires")}


def _boot_unit(
    unit: boot_unit.BootUnit, script: Callable[[], Optional[str]]
) -> Dict[str, Recogniser]:
    return {
        **_links(unit.unit),
        unit.unit_path: lambda text: text == unit.unit_text(),
        unit.script_path: lambda text: text == script(),
    }


_STATE = journal.FOLDER
DKMS_FOLDER = os.path.dirname(signing.FLEET_KEY)
LOG_FOLDER = os.path.dirname(packaging.LOG)
_DEVICES = "provisioner-nvidia-devices"

PARTS = (
    Part(
        {
            guard.UNATTENDED_UPGRADES: _only_lines(
                'Unattended-Upgrade::(Automatic-Reboot "false";|Package-Blacklist {)', '".*";', "};"
            ),
            guard.NEEDRESTART: _only_lines(r"\$nrconf{override_rc}{qr\(.*\)} = 0;"),
        },
        "from now on: automatic updates may restart GPU services, and reboot if they are set to",
        needs_purge=False,
        is_each_alone=True,
    ),
    Part(
        {
            "/etc/apt/sources.list.d/provisioner-*.sources": _only_lines(
                "Types: deb", "(URIs|Suites|Components|Signed-By): .*"
            ),
            "/etc/yum.repos.d/provisioner-*.repo": _only_lines(
                r"\[provisioner-.*\]",
                "name=.*, added by provisioner",
                "(baseurl|gpgcheck|repo_gpgcheck|gpgkey|skip_if_unavailable)=.*",
            ),
        },
        "from now on: the packages from our sources get no updates. After a new kernel, the "
        "driver's module may be missing",
        is_each_alone=True,
    ),
    Part(
        {
            "/etc/apt/keyrings/provisioner-*.gpg": None,
            "/etc/pki/rpm-gpg/RPM-GPG-KEY-provisioner-*": None,
        },
        is_each_alone=True,
    ),
    Part(
        {
            "/etc/modprobe.d/provisioner-nouveau.conf": _only_lines(
                "blacklist (nouveau|nova_core)", "options nouveau modeset=0"
            )
        },
        "at the next boot: nouveau can take the GPUs, unless another file blocks it",
    ),
    Part(
        {driver_options.OUR_FILE: _only_lines(r"options nvidia \w+=.*")},
        "at the next boot: the driver loads without our driver.options",
    ),
    # removal.py also takes the arguments out of the boot loader's entries.
    Part({command_line.DROP_IN: _only_lines('GRUB_CMDLINE_LINUX_DEFAULT=".*"')}),
    Part(
        {
            "/etc/systemd/system/nvidia-persistenced.service.d/zz-provisioner.conf": _only_lines(
                r"\[Service\]", "ExecStart=(.* --(no-)?persistence-mode)?"
            )
        },
        "at the next boot: persistence mode is as the driver's own unit has it, which may be off",
    ),
    Part(
        {
            **_links(f"{_DEVICES}.service"),
            f"/etc/systemd/system/{_DEVICES}.service": _from_template(_DEVICES_UNIT_TEMPLATE),
            f"/usr/local/sbin/{_DEVICES}": _from_template(_DEVICES_SCRIPT_TEMPLATE),
        },
        "at the next boot: nothing of ours loads nvidia_uvm or makes the device nodes, so CUDA "
        "may fail for containers and for users other than root",
    ),
    Part(
        _boot_unit(boot_unit.TUNING, lambda: tuning_record.script(tuning_record.load())),
        "at the next boot: the GPUs have their default power limit and compute mode",
    ),
    Part(
        _boot_unit(boot_unit.MIG, lambda: mig_record.boot_script(mig_record.load())),
        "at the next boot: the MIG instances are gone. A GPU that keeps MIG mode, as an A100 does, "
        "runs no CUDA work until it gets instances or `nvidia-smi -mig 0`",
    ),
    Part(
        _boot_unit(boot_unit.PEER_MEMORY, lambda: BOOT_SCRIPT),
        "at the next boot: nvidia-peermem is not loaded, so there is no GPUDirect RDMA through it",
    ),
    Part(
        {fabric.MODULES_FILE: _only_lines("mlx5_core", "ib_umad")},
        "at the next boot: ib_umad may not be loaded, and then Fabric Manager does not start",
    ),
    # It stays for as long as Fabric Manager's own file puts the socket in that folder.
    Part({fabric.SOCKET_FOLDER: _only_lines("d /.*")}),
    Part(
        {
            "/etc/rancher/*/config.yaml.d/99-provisioner.yaml": _only_lines(
                "[{}]+", '"default-runtime": ".*"'
            )
        },
        "when k3s or RKE2 next starts: runtime.default no longer chooses its default runtime",
    ),
    Part(
        {
            building.DROP_IN: _only_lines(f'build_environment="{building.SCRIPT}"'),
            building.SCRIPT: _only_lines(r'case "\$kernelver" in .* ;; esac'),
        },
        "at the next kernel: DKMS builds with the system's compiler, which may not fit that kernel",
    ),
    Part(
        {
            signing.DROP_IN: _only_lines(f'mok_(signing_key|certificate)="{DKMS_FOLDER}/.*"'),
            signing.FLEET_KEY: None,
            signing.FLEET_CERTIFICATE: None,
        },
        "at the next kernel or driver: DKMS no longer signs with the fleet's key, and Secure Boot "
        "refuses the module until DKMS's own key is enrolled",
    ),
    Part(
        {f"{_STATE}/backups/**": None},
        f"from now on: others' files keep our edits, and the copies in {_STATE}/backups of what "
        "they held before are gone",
        is_each_alone=True,
    ),
    Part(
        dict.fromkeys(
            (
                f"{_STATE}/{tuning_record.FILE}",
                f"{_STATE}/{mig_record.FILE}",
                packaging.LOG,
                "/var/cache/dnf/provisioner-*.solv*",
                "/var/cache/dnf/provisioner-*/**",
                REBOOT_OWED,
                command_line.REMOVED,
                f"{site.AWAITING_REBOOT}/*",
                diagnostics.WATCHING,
                driver_options.AS_BOOTED,
                secure_boot.STAGED,
            )
        ),
        is_each_alone=True,
    ),
)

# With --purge, each of these goes if nothing stays in it.
FOLDERS = (
    f"{_STATE}/backups/**",
    DKMS_FOLDER,
    site.AWAITING_REBOOT,
    "/var/cache/dnf/provisioner-*/**",
    LOG_FOLDER,
)
# We may have made these for our files. One goes with the last of those, unless a package owns it.
SHARED_FOLDERS = (
    "/etc/needrestart",
    "/etc/needrestart/conf.d",
    "/etc/systemd/system/nvidia-persistenced.service.d",
    "/etc/systemd/system/nvidia-persistenced.service.wants",
    "/etc/systemd/system/openibd.service.wants",
)
# Where someone else's file may rely on one of ours, which then has to stay.
USERS_OF_OUR_FILES = (
    "/etc/apt/sources.list",
    "/etc/apt/sources.list.d/*.list",
    "/etc/apt/sources.list.d/*.sources",
    "/etc/yum.repos.d/*.repo",
    "/etc/dkms/*.conf",
    "/etc/dkms/framework.conf.d/*.conf",
    "/etc/systemd/system/*.service",
    "/etc/systemd/system/*.d/*.conf",
    "/etc/udev/rules.d/*.rules",
    "/etc/cron.d/*",
    "/etc/crontab",
    "/etc/rc.local",
)
