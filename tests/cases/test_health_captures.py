"""Output of real GPUs and kernels, from the node's parsers through to the findings."""

import csv
import re

import pytest

from provisioner.components.fabric_manager.health import fabric_fault
from provisioner.components.health.probe import smi
from provisioner.components.health.signals import SIGNALS
from tests.beds import reference
from tests.cases.sick import FIRST, GPUS, WITH_SWITCHES, errors, exactly, only, sick, steps

HEALTHY_XML = {
    "host-samples": ("t4", "a100", "h100", "b200"),
    "gpu-host-samples": ("gb200", "gb300", "l40s", "a10g-515", "a100-mig-535"),
}


def capture(name, folder="gpu-host-samples"):
    return reference(f"{folder}/{name}").read_text()


def values_in(xml):
    ((_, elements),) = smi.split_by_gpu(xml)
    return smi.values_of(elements)


def every_xml():
    return {
        name: values_in(capture(f"smi-qx-{name}.xml", folder))
        for folder, names in HEALTHY_XML.items()
        for name in names
    }


def plan_for(values, **more):
    return sick(values=exactly(values), **more)[2]


def test_no_captured_xml_is_left_out():
    for folder, names in HEALTHY_XML.items():
        found = {path.name for path in reference(folder).glob("smi-qx-*.xml")}
        assert found == {f"smi-qx-{name}.xml" for name in names}


def test_healthy_gpus_of_every_sampled_branch_are_read_and_give_no_error():
    for name, values in every_xml().items():
        _, facts, plan = sick(values=exactly(values))
        gpu = facts.health.gpu(FIRST)
        read = (
            gpu.serial,
            gpu.vbios,
            gpu.ecc_mode,
            gpu.pcie_width,
            gpu.power_limit,
        )
        assert None not in read, name
        assert errors(plan) == [], name
        assert [each.id for each in plan.findings] == ["health.partly_read"] * gpu.is_mig, name


def test_every_path_of_a_signal_reaches_the_controller_from_some_real_gpu():
    seen = {path for values in every_xml().values() for path in values}
    paths = {path for signal in SIGNALS for path in signal.paths}
    # No capture is of a GPU as old as Pascal.
    assert paths - seen == {"ecc_errors/volatile/double_bit/total"}


def test_a_fault_in_any_real_element_of_a_signal_gives_its_finding():
    spoilt = {"0": "3", "No": "Yes", "Not Active": "Active", "None": "Reset", "False": "True"}
    spoilt |= {
        "Healthy": "Unhealthy",
        "Full": "Degraded",
        "0 %": "Unknown Error",
        "33 C": "Unknown Error",
    }
    tried = {item for values in every_xml().values() for item in values.items()}
    ids = {path: signal.id for signal in SIGNALS for path in signal.paths}
    tried = {(path, value) for path, value in tried if path in ids and value in spoilt}
    assert {path for path, _ in tried} == ids.keys() - {"ecc_errors/volatile/double_bit/total"}
    for path, value in tried:
        finding = only(sick(values={path: spoilt[value]})[2], ids[path])
        assert (finding.severity, finding.gpus) == ("error", (FIRST,)), path
        assert (
            f"{FIRST}, serial 1650000000001, read 2026-12-26 08:55 UTC: {path}" in finding.summary
        )


def test_a_cloud_gpu_at_half_its_width_is_held_only_to_a_declared_width():
    l40s = {**every_xml()["l40s"], "performance_state": "P0"}
    assert errors(plan_for(l40s, settings={"gpus": {"pcie_width": 8}})) == []
    assert errors(plan_for(l40s, settings={"gpus": {"pcie_width": 16}})) == ["health.pcie"]


# The faulty GPUs were captured with `-q` and no `-x`. These are the same values' two names.
_XML_PATHS = {
    "Serial Number": "serial",
    "GPU Reset Status/Reset Required": "gpu_reset_status/reset_required",
    "ECC Errors/Volatile/DRAM Uncorrectable": "ecc_errors/volatile/dram_uncorrectable",
    "Remapped Rows/Pending": "remapped_rows/remapped_row_pending",
    "Remapped Rows/Remapping Failure Occurred": "remapped_rows/remapped_row_failure",
    "Clocks Event Reasons/HW Slowdown": "clocks_event_reasons/clocks_event_reason_hw_slowdown",
    "Clocks Event Reasons/HW Slowdown/HW Thermal Slowdown": (
        "clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown"
    ),
    "Clocks Event Reasons/HW Slowdown/HW Power Brake Slowdown": (
        "clocks_event_reasons/clocks_event_reason_hw_power_brake_slowdown"
    ),
}


def values_in_text(text):
    labels, values = [], {}
    for indent, label, value in re.findall(r"(?m)^( +)(\S.*?)(?: +: (.*))?$", text):
        labels[len(indent) // 4 - 1 :] = [label]
        values["/".join(labels)] = value
    return {path: values[label] for label, path in _XML_PATHS.items()}


def test_a_pending_remap_with_no_ecc_error_is_reset():
    plan = plan_for(values_in_text(capture("smi-q-a10-remap-pending.txt")))
    assert (errors(plan), steps(plan)) == (["health.remap_pending"], ["reset_gpus"])


def test_a_power_brake_is_named_and_not_repaired():
    plan = plan_for(values_in_text(capture("smi-q-power-brake.txt")))
    assert (errors(plan), steps(plan)) == (["health.slowdown"], [])
    assert "has a power brake: check the node's power" in only(plan, "health.slowdown").summary


@pytest.mark.parametrize(("name", "findings"), [("h100", []), ("h100-mig", ["health.partly_read"])])
def test_the_values_of_a_healthy_query_give_no_error(name, findings):
    lines = capture(f"smi-query-health-{name}.csv").splitlines()
    (row,) = csv.DictReader(lines, skipinitialspace=True)
    paths = {
        "gpu_recovery_action": "gpu_recovery_action",
        "mig.mode.current": "mig_mode/current_mig",
        "remapped_rows.pending": "remapped_rows/remapped_row_pending",
        "remapped_rows.failure": "remapped_rows/remapped_row_failure",
        "ecc.errors.uncorrected.volatile.dram": "ecc_errors/volatile/dram_uncorrectable",
        "fabric.state": "fabric/state",
        "fabric.status": "fabric/status",
        "fabric.health.summary": "fabric/health/summary",
    }
    plan = plan_for({path: row[column].strip("[]") for column, path in paths.items()})
    assert ([finding.id for finding in plan.findings], errors(plan)) == (findings, [])


@pytest.mark.parametrize(("name", "gpus", "links"), [("h100", 1, 18), ("a100", 8, 12)])
def test_links_are_counted(name, gpus, links):
    counted = smi.count_links(capture(f"nvlink-s-{name}.txt"))
    assert list(counted.values()) == [{"listed": links, "active": links}] * gpus


def test_a_fan_that_does_not_answer():
    """Where the table has `ERR!`, the report has NVML's words for the error."""
    table = capture("smi-table-525-err.txt", "host-samples")
    fan, degrees = re.search(r"(?m)^\|(\S+) +(\d+)C", table).groups()
    values = {
        "fan_speed": fan.replace("ERR!", "Unknown Error"),
        "temperature/gpu_temp": f"{degrees} C",
    }
    assert errors(plan_for(values)) == ["health.sensor"]


def as_dmesg_prints_it(name):
    """Some were captured from the journal, or with `dmesg -T`."""
    return re.sub(r"(?m)^(kernel: |\[[A-Z].*?\] )", "[  100.000000] ", capture(name))


def test_timeouts_of_the_gsp_are_one_fault():
    plan = sick(as_dmesg_prints_it("kernel-xid-119.txt").replace("0000:9b:", "0000:17:"))[2]
    assert (errors(plan), steps(plan)) == (["health.xid"], ["reset_gpus"])
    assert "(the last of 5 in this boot)" in only(plan, "health.xid").summary


def test_a_fall_off_the_bus_and_its_fatal_sxids():
    plan = sick(
        as_dmesg_prints_it("kernel-xid-79-sxid.txt").replace("0000:91:", "0000:17:"),
        **WITH_SWITCHES,
    )[2]
    assert errors(plan) == ["health.sxid", "health.xid"]
    assert only(plan, "health.xid").gpus == (FIRST,)
    assert only(plan, "health.sxid").gpus == tuple(GPUS)
    assert (
        "NVSwitches 0000:05:00.0, 0000:06:00.0, 0000:07:00.0" in only(plan, "health.sxid").summary
    )
    assert steps(plan)[-1] == "reboot"


def test_nvlink_5_errors_count_only_if_they_are_fatal():
    lines = as_dmesg_prints_it("kernel-xid-nvlink5.txt").splitlines()
    is_fault = [errors(sick(line)[2]) == ["health.xid"] for line in lines]
    assert is_fault == [False] * 3 + [True] * 5


def test_the_clean_up_after_another_xid_follows_that_xid():
    """Its cause is not in the capture. Xid 145 is often non-fatal, so it is no error."""
    plan = sick(as_dmesg_prints_it("kernel-xid-45-caused-by.txt"))[2]
    assert (errors(plan), steps(plan)) == ([], [])
    assert "Xid 149" in only(plan, "health.application").summary


def test_the_state_of_the_fabric_is_taken_from_the_report():
    def fault(values):
        facts = sick(values=exactly(values), probe={"fabric": {"is_in_health": True}})[1]
        return fabric_fault(facts.fabric_manager)

    assert [name for name, values in every_xml().items() if fault(values)] == []
    joining = every_xml()["h100"] | {"fabric/state": "In Progress", "fabric/status": "N/A"}
    assert fault(joining).observed == "GPU 0: In Progress"
