"""Faults of GPUs on a converged node: the probe sees each, and the repairs work.

tests/cases has the decisions. test_fabric.py has an SXid, and test_operator.py an Operator's node.
"""

import re
import subprocess
import sys

from provisioner.inventory.rollout import DAYS
from tests.beds import ROOT

GPUS = ["0000:17:00.0", "0000:27:00.0", "0000:37:00.0", "0000:47:00.0"]
ALWAYS_OPEN = {"window": {"days": list(DAYS)}}
XID = "NVRM: Xid (PCI:0000:27:00): 119, pid=4242, name=python3, Timeout after 6s of waiting"


def lab(command, fleet, *argv):
    argv = [sys.executable, "-m", "lab", command, fleet.folder, "gpu01", *argv]
    subprocess.run(argv, cwd=ROOT, check=True)


def gpus_by_finding(result):
    return {
        finding["id"]: finding["gpus"]
        for finding in result.node()["findings"]
        if finding["id"].startswith("health.")
    }


def test_a_fault_that_keeps_returning_climbs_the_whole_ladder(fleet):
    first_boot, daemon = fleet.boot_id(), fleet.pid("nvidia-persistenced")
    serial = fleet.smi("serial")[1]
    fleet.sh("nvidia-smi -pl 250")
    lab("klog", fleet, f"[6781741.548779] {XID}")

    withheld = fleet.apply(4, allow="safe")
    found = withheld.finding("health.xid")
    assert (found["gpus"], found["impact"], found["disruption"]) == ([GPUS[1]], "down", "restart")
    assert XID in found["summary"] and serial in found["summary"]
    assert (withheld.done(), fleet.pid("nvidia-persistenced")) == ([], daemon)

    assert fleet.apply().done() == [f"reset GPU {GPUS[1]}, with NVIDIA's daemons stopped"]
    assert fleet.smi("persistence_mode,power.limit") == ["Enabled, 250.00 W"] * 4
    assert (fleet.boot_id(), XID in fleet.sh("dmesg")) == (first_boot, True)

    # It stays cleared, and the node costs what any converged node does.
    again = fleet.apply()
    assert (again.node()["findings"], again.done()) == ([], [])
    assert re.findall(r"TASK \[(.*)\]", fleet.logs()[-1].read_text()) == ["Probe the node"]

    lab("fault", fleet, "xid", "119", "--gpu", "1", "--until", "service")
    fleet.configure(rollout=ALWAYS_OPEN, drift={"repair": "restart"})
    withheld = fleet.run("remediate", "--json", expect=4)
    assert withheld.finding("health.xid")["disruption"] == "reboot"
    assert (withheld.done(), fleet.boot_id()) == ([], first_boot)

    fleet.configure(rollout=ALWAYS_OPEN, drift={"repair": "reboot"})
    assert fleet.run("remediate", "--json", expect=1).done() == ["reboot"]
    second_boot = fleet.boot_id()
    assert second_boot != first_boot

    referred = fleet.apply(1)
    assert "stays out of service" in referred.node()["error"]["cause"]
    assert (referred.done(), fleet.boot_id()) == ([], second_boot)
    ticket = referred.finding("health.service")
    assert ticket["gpus"] == [GPUS[1]]
    for words in (f"serial {serial}", "driver 580.178.04", "): 119,", "reset at", "reboot at"):
        assert words in ticket["summary"]

    fleet.fault("none")
    fleet.run("acknowledge", "--reason", "reseated", expect=0)
    assert "): 119," in fleet.sh("dmesg")
    returned = fleet.apply(allow="safe")
    assert (returned.node()["findings"], returned.done()) == ([], [])


def test_the_probe_sees_what_each_gpu_reports_and_no_line_that_a_program_forged(fleet):
    fleet.configure(gpus={"pcie_width": 16})
    fleet.fault("ecc", "--gpu", "0")
    fleet.fault("repair-pending", "--gpu", "0")
    fleet.fault("recovery", "Reboot", "--gpu", "1")
    fleet.fault("power-brake", "--gpu", "2")
    fleet.fault("narrow-link", "--gpu", "2")
    fleet.fault("sram-threshold", "--gpu", "3")
    fleet.fault("inforom", "--gpu", "3")
    forged = "NVRM: Xid (PCI:0000:47:00): 79, GPU has fallen off the bus."
    fleet.klog(f"NVRM: Xid (PCI:0000:17:00): 31, pid=7, name=a\n{forged}, MMU Fault")
    found = gpus_by_finding(fleet.check(3))
    fleet.fault("none")
    assert found == {
        "health.ecc": [GPUS[0]],
        "health.repair_pending": [GPUS[0]],
        "health.application": [GPUS[0]],
        "health.recovery": [GPUS[1]],
        "health.slowdown": [GPUS[2]],
        "health.pcie": [GPUS[2]],
        "health.sram": [GPUS[3]],
        "health.inforom": [GPUS[3]],
        "health.service": [GPUS[3]],
    }


def test_a_reset_that_the_driver_refuses_leads_to_a_reboot(fleet):
    fleet.fault("no-reset", "--gpu", "2")
    fleet.fault("remap-pending", "--gpu", "2")
    found = fleet.apply(4, allow="restart").finding("health.remap_pending")
    assert (found["disruption"], "is not supported" in found["summary"]) == ("reboot", True)
    assert fleet.smi("persistence_mode") == ["Enabled"] * 4
    assert fleet.apply().done() == ["reboot"]
    assert fleet.smi("remapped_rows.pending,remapped_rows.uncorrectable")[2] == "No, 1"
    fleet.fault("none")


def test_a_mended_node_stays_out_until_it_has_passed_the_diagnostics(fleet):
    fleet.install_dcgmi()
    fleet.configure(health={"diagnostics": 2})
    fleet.fault("ecc", "--gpu", "0")
    fleet.fault("bad-memory", "--gpu", "3")
    failed = fleet.apply(1, allow="restart")
    assert failed.done() == [f"reset GPU {GPUS[0]}, with NVIDIA's daemons stopped"]
    found = failed.finding("health.diagnostics")
    assert (found["gpus"], found["impact"]) == ([GPUS[3]], "down")
    assert "memory mismatch" in found["summary"] and "rollout.unfinished" in failed.ids()

    fleet.fault("none")
    assert fleet.apply(allow="restart").node()["findings"] == []
    assert fleet.sh("cat /run/lab/dcgmi-runs").split() == ["2", "2"]
