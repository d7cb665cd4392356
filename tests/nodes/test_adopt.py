"""A node that was set up by hand is taken as it is."""

import json

import yaml

from provisioner.components.runtime.probe import cri

BY_THE_GUIDE = """
export DEBIAN_FRONTEND=noninteractive
sed -i "s,^Components: .*,Components: main restricted," /etc/apt/sources.list.d/*
apt-get update
apt-get -y full-upgrade
apt-get install -y linux-modules-nvidia-580-server-generic nvidia-driver-580-server
"""
AFTER_THE_REBOOT = """
mkdir -p /etc/systemd/system/nvidia-persistenced.service.d
printf '[Service]\\nExecStart=\\nExecStart=%s\\n' \\
  '/usr/bin/nvidia-persistenced --user nvidia-persistenced --persistence-mode --verbose' \\
  > /etc/systemd/system/nvidia-persistenced.service.d/10-persistence-mode.conf
systemctl daemon-reload
systemctl restart nvidia-persistenced
echo "deb [trusted=yes] file:/srv/mirror/toolkit/stable/deb/$(dpkg --print-architecture) /" \\
  > /etc/apt/sources.list.d/toolkit.list
apt-get update
apt-get install -y nvidia-container-toolkit
nvidia-ctk runtime configure --runtime=containerd
systemctl restart containerd
sed -i -e 's/^#\\(.*mounts\\) = false/\\1 = true/' \\
  -e 's/^#\\(.*unprivileged\\) = true/\\1 = false/' \\
  /etc/nvidia-container-runtime/config.toml
apt-mark hold $(dpkg-query -W -f='${db:Status-Abbrev} ${Package}\\n' | awk '$1=="ii"{print $2}' |
  grep -E 'nvidia|^linux-(modules-|image-|generic)')
"""


def test_the_guides_node_is_discovered_and_needs_no_disruption(boot):
    fleet = boot()
    fleet.sh(BY_THE_GUIDE)
    fleet.reboot()
    fleet.sh(AFTER_THE_REBOOT)
    fleet.sh("echo lab:sudo-secret | chpasswd; echo 'lab ALL=(ALL) ALL' > /etc/sudoers.d/lab")
    # As a kubelet would have: containerd writes its id when it is first asked.
    fleet.call(cri.handlers, address="/run/containerd/containerd.sock")
    address, before = fleet.lab.addresses["gpu01"], fleet.files()
    fleet.inventory.unlink()

    def typing(*argv):
        return fleet.with_typed_password("sudo-secret", *argv, expect=0).out

    files = ("--key-file", "id_ed25519", "--known-hosts-file", "known_hosts")
    typing("init", "--discover", f"lab@{address}", *files)
    defaults = yaml.safe_load(fleet.inventory.read_text())["defaults"]
    # The guide installs the whole metapackage, which brings the graphics libraries.
    assert (defaults["driver"], defaults["gpus"]) == (
        {"version": "580", "extras": ["graphics"]},
        {"count": 4, "model": "A100"},
    )
    assert defaults["toolkit"] == {"refuse_env_requests": True}
    plan = json.loads(typing("plan", "--json"))["nodes"][address]
    assert (plan["changes"], plan["findings"]) == ([], [])
    assert fleet.files() ^ before == set()
