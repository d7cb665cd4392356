"""The GPU settings that a reboot loses: `tuning` and `mig`, on a node with four A100s."""

import re

from provisioner.adopt import discover
from provisioner.components.facts import parse
from provisioner.remote import boot_unit
from tests.nodes.fleet import until

TUNING = {"power_limit": 250, "ecc": False, "compute_mode": "exclusive_process"}
# The driver's own choice of places leaves no room for GPU 0's layout. GPU 1 has compute instances.
MIG = [
    {"devices": [0], "mig-enabled": True, "mig-devices": {"3g.40gb": 1, "2g.20gb": 2}},
    {"devices": [1], "mig-enabled": True, "mig-devices": {"1c.3g.40gb": 2, "4g.40gb": 1}},
]
DEVICES = [["2g.20gb", "2g.20gb", "3g.40gb"], ["1c.3g.40gb", "1c.3g.40gb", "4g.40gb"], [], []]
FIELDS = "power.limit,ecc.mode.current,compute_mode,mig.mode.current"
TUNED = ["250.00 W, Disabled, Default, Enabled"] * 2
TUNED += ["250.00 W, Disabled, Exclusive_Process, Disabled"] * 2
SPEC = "/etc/cdi/nvidia.yaml"
# Each is ordered as its vendor's is. slurmd notes what it finds when it starts.
NEIGHBOURS = {
    "slurmd": "[Service]\nType=oneshot\nExecStart=/bin/sh -c "
    f"'(nvidia-smi -L; nvidia-smi --query-gpu={FIELDS} --format=csv,noheader) > /run/seen'",
    "nvidia-fabricmanager": "After=network-online.target\n[Service]\nExecStart=/bin/true",
    "nvidia-cdi-refresh": "After=multi-user.target\n[Service]\nExecStart=/bin/true",
    "docker": "After=network-online.target containerd.service\n[Service]\nExecStart=/bin/true",
}


def devices(listing):
    return [sorted(re.findall(r"MIG (\S+)", gpu)) for gpu in listing.split("GPU ")[1:]]


def assert_tuned(fleet):
    assert (fleet.smi(FIELDS), devices(fleet.sh("nvidia-smi -L"))) == (TUNED, DEVICES)
    assert_spec_follows(fleet)


def assert_spec_follows(fleet):
    in_spec, listed = (
        re.findall(r"MIG-[\w-]+", fleet.sh(c)) for c in (f"cat {SPEC}", "nvidia-smi -L")
    )
    assert in_spec == listed


def test_the_settings_are_made_kept_repaired_and_undone(boot_converged):
    fleet = boot_converged()
    fleet.sh(f"mkdir -p /etc/cdi; nvidia-ctk cdi generate --output={SPEC}; nvidia-smi -i 3 -pl 280")
    fleet.write("/etc/cron.d/gpus", "@reboot root nvidia-smi -i 3 -pl 280\n")
    assert not parse(fleet.probe()).tuning.other_setters
    setter = parse(fleet.probe(tuning={"is_wanted": True})).tuning.other_setters["power_limit"]
    assert (setter.path, setter.value) == ("/etc/cron.d/gpus", "280")
    fleet.sh("rm /etc/cron.d/gpus")
    slurmd = "/etc/systemd/system/slurmd.service"
    install = "[Install]\nWantedBy=multi-user.target\n"
    fleet.write(slurmd, f"[Unit]\n{NEIGHBOURS['slurmd']}\n{install}")
    fleet.sh("systemctl enable --no-reload slurmd")
    # As in a virtual machine, GPU 1 takes its MIG mode only at a reboot.
    fleet.fault("no-reset", "--gpu", "1")
    fleet.configure(tuning=TUNING, mig=MIG)
    assert fleet.apply().done().count("reboot") == 1
    assert_tuned(fleet)
    seen = fleet.sh("cat /run/seen")
    assert (seen.splitlines()[-4:], devices(seen)) == (TUNED, DEVICES)

    wants = "/tmp/units/multi-user.target.wants"
    for name, text in NEIGHBOURS.items():
        fleet.write(f"/tmp/units/{name}.service", f"[Unit]\n{text}\n")
        fleet.sh(f"mkdir -p {wants}; ln -s ../{name}.service {wants}/")
    units = f"multi-user.target {boot_unit.MIG.unit} {boot_unit.TUNING.unit}"
    said = fleet.sh(f"SYSTEMD_UNIT_PATH=/tmp/units: systemd-analyze verify --man=no {units} 2>&1")
    assert "cycle" not in said and "provisioner" not in said

    described = discover.settings(parse(fleet.probe()))
    assert described["mig"] == MIG
    assert {name: described[f"tuning.{name}"] for name in TUNING} == TUNING

    # A restart of the daemon loses the settings, and brings them back with no run of ours.
    fleet.sh("systemctl restart nvidia-persistenced")
    until(lambda: fleet.smi(FIELDS) == TUNED, seconds=60)

    # Several kinds of drift at once, and a fault whose reset takes GPU 0's instances.
    boot_id = fleet.boot_id()
    fleet.sh(
        "nvidia-smi -i 2 -pl 200; nvidia-smi -i 3 -c 2; nvidia-smi mig -i 1 -dci;"
        f"systemctl disable --no-reload {boot_unit.TUNING.unit};"
        f"sed -i /slurmd/d {boot_unit.MIG.unit_path}"
    )
    fleet.fault("xid", "119", "--gpu", "0")
    repaired = fleet.apply(allow="restart").node()["changes"]
    assert {id for change in repaired for id in change["findings"]} >= {
        *("tuning.power_limit", "tuning.compute_mode", "tuning.next_boot"),
        *("mig.layout", "mig.next_boot", "health.xid"),
    }
    partitioned = [each["summary"] for each in repaired if "mig.layout" in each["findings"]]
    assert partitioned == ["change the MIG layout of GPU 0000:27:00.0"]
    assert_tuned(fleet)
    assert fleet.boot_id() == boot_id

    # GPU 3 gets back the limit that a person had given it, and GPU 2 keeps the one that it has now.
    fleet.fault("none")
    fleet.sh("nvidia-smi -i 2 -pl 200")
    fleet.configure()
    fleet.apply(allow="restart")
    limits = [f"{watts}.00 W" for watts in (300, 300, 200, 280)]
    assert fleet.smi("power.limit") == limits
    assert (
        fleet.smi("ecc.mode.pending,compute_mode,mig.mode.current")
        == ["Enabled, Default, Disabled"] * 4
    )
    assert_spec_follows(fleet)
    folders = "/etc/systemd/system /usr/local/sbin /var/lib/provisioner"
    assert fleet.sh(f"find {folders} -name '*gpu-mig*' -o -name '*gpu-tuning*'") == ""
