"""The stand-ins for nvidia-smi, dcgmi and the kernel's log, held to captures of the real ones."""

import importlib
import json
import re
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from lab.systems import HARDWARE
from tests.beds import ROOT, reference

FOLDER = ROOT / "lab/standins"
MODULES = ("dcgmi", "faults", "gpu_state", "kernel_log", "smi_listings", "smi_query", "smi_xml")
MODULES += ("nvidia_smi", "nvml", "smi_changes", "smi_settings", "nvidia_imex_ctl")
DESCRIBED = {gpu["device"]: gpu for machine in HARDWARE.values() for gpu in machine["gpus"]}
# Each capture, and the lab's GPU that is most like its own.
LIKE = {
    "gpu-host-samples/smi-qx-a10g-515.xml": DESCRIBED["20b5"],
    "gpu-host-samples/smi-qx-a100-mig-535.xml": {**DESCRIBED["20b5"], "mig": ["2g.20gb"]},
    "host-samples/smi-qx-a100.xml": DESCRIBED["20b5"],
    "host-samples/smi-qx-h100.xml": DESCRIBED["2330"],
    "host-samples/smi-qx-b200.xml": DESCRIBED["2901"],
    "gpu-host-samples/smi-qx-gb200.xml": DESCRIBED["2941"],
    "host-samples/smi-qx-t4.xml": DESCRIBED["1eb8"],
    "gpu-host-samples/smi-qx-l40s.xml": DESCRIBED["2bb5"],
}
TELLS_HEALTH = re.compile(
    r"uncorrectable(_parity|_secded)?$|threshold_exceeded|_pending$|pending_retirement|unrepairable"
    r"|remapped_row_failure|gpu_recovery_action|reset_required|reason_hw_|current_link_width"
    r"|fabric/(state|status|health/summary)"
)


@pytest.fixture(scope="module")
def stand_ins():
    """They import each other by plain names, which other tests must not meet."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(FOLDER), *sys.path])
        patch.setattr(sys, "dont_write_bytecode", True)
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in MODULES})
    for path in FOLDER.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def make_gpu(stand_ins):
    def make(described, switches="", faults=()):
        given = [stand_ins.faults.Fault(name, 0, "service") for name in faults]
        return stand_ins.gpu_state.Gpu(0, {**described, "address": "0000:17:00.0"}, switches, given)

    return make


def paths(element, above=""):
    own = f"{above}/{element.tag}"
    return {own}.union(*(paths(child, own) for child in element))


def printed(stand_ins, gpu, driver, jobs=None):
    lines = stand_ins.smi_xml.document({0: gpu}, driver, {0: jobs or {}})
    return ElementTree.fromstring("\n".join(lines))


@pytest.mark.parametrize("sample", LIKE)
def test_the_xml_has_the_health_elements_of_its_branch_and_invents_none(
    stand_ins, make_gpu, sample
):
    capture = ElementTree.parse(reference(sample)).getroot()
    real = paths(capture)
    ours = paths(printed(stand_ins, make_gpu(LIKE[sample]), capture.findtext("driver_version")))
    assert ours - real == set()
    health = {path for path in real if TELLS_HEALTH.search(path) and "mig_device" not in path}
    assert health - ours == set()


def test_every_element_for_every_gpu_and_branch_of_the_lab_is_in_a_capture(stand_ins, make_gpu):
    real = set().union(*(paths(ElementTree.parse(reference(name)).getroot()) for name in LIKE))
    for described in DESCRIBED.values():
        for branch in stand_ins.smi_listings.CUDA:
            assert paths(printed(stand_ins, make_gpu(described), f"{branch}.200")) - real == set()


def test_a_process_is_listed_and_its_name_stays_text(stand_ins, make_gpu):
    """The captures' lists of processes were emptied, so none of them can judge this part."""
    document = printed(stand_ins, make_gpu(DESCRIBED["20b5"]), "580.95.05", {7: "<a>&"})
    [process] = document.findall("gpu/processes/process_info")
    assert (process.findtext("pid"), process.findtext("process_name")) == ("7", "<a>&")


@pytest.mark.parametrize(("sample", "mode"), [("h100", {}), ("h100-mig", {"mig": []})])
def test_the_health_fields_of_a_query_are_as_captured(
    stand_ins, make_gpu, monkeypatch, tmp_path, sample, mode
):
    (tmp_path / "fabric").write_text("0")
    monkeypatch.setattr(stand_ins.gpu_state, "FABRIC", tmp_path / "fabric")
    header, row = (
        reference(f"gpu-host-samples/smi-query-health-{sample}.csv").read_text().split("\n")[:2]
    )
    real = dict(zip(header.split(", "), row.split(", "), strict=True))
    gpu = make_gpu({**DESCRIBED["2330"], **mode}, "pci")
    known = stand_ins.smi_query.fields_of(0, gpu, real["driver_version"])
    asked = [name for name in real if name in known]
    assert len(asked) >= 40
    [line] = stand_ins.smi_query.table({0: gpu}, real["driver_version"], asked, "csv,noheader")
    assert dict(zip(asked, line.split(", "), strict=True)) == {name: real[name] for name in asked}


def test_the_nvlinks_of_an_h100_are_as_captured(stand_ins, make_gpu):
    gpu = make_gpu(DESCRIBED["2330"], "pci")
    gpu.uuid = "GPU-00000000-0000-0000-0000-000000000000"
    real = reference("gpu-host-samples/nvlink-s-h100.txt").read_text()
    assert list(stand_ins.smi_listings.nvlinks({0: gpu})) == real.splitlines()


def test_dcgmi_complains_of_persistence_mode_as_captured(stand_ins, make_gpu):
    def only_result(answer):
        [category] = answer["DCGM Diagnostic"]["test_categories"]
        [test] = category["tests"]
        [result] = test["results"]
        [warning] = result["warnings"]
        warning["warning"] = warning["warning"].partition(".")[0]
        return category["category"], test["name"], test["test_summary"]["status"], result

    real = json.loads(reference("gpu-host-samples/dcgmi-diag-r1-fail.json").read_text())
    ours = stand_ins.dcgmi.report(1, [make_gpu(DESCRIBED["20b5"])], "580.95.05")
    assert (ours.keys(), only_result(ours)) == (real.keys(), only_result(real))
    assert stand_ins.dcgmi.exit_code(ours) == 226


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "[    7.000001] ",
        "[6781741.548779] ",
        "[Sun Feb 23 16:24:18 2025] ",
        "kernel: ",
        "Feb  3 16:24:18 gpu01 kernel: [   12.345678] ",
    ],
)
def test_a_pasted_line_loses_its_prefix_and_nothing_else(stand_ins, prefix):
    line = "NVRM: Xid (PCI:0000:17:00): 13, pid=1, name=[1.0] kernel: , Graphics Exception"
    assert stand_ins.kernel_log.without_prefix(prefix + line) == line


@pytest.fixture
def smi(stand_ins, make_gpu, monkeypatch, tmp_path):
    """Runs the stand-in on one GPU, which `boot` starts again."""
    monkeypatch.setattr(stand_ins.smi_settings, "INFOROMS", tmp_path / "inforom")
    monkeypatch.setattr(stand_ins.smi_changes, "jobs", dict)
    monkeypatch.setattr(stand_ins.smi_changes.os, "geteuid", lambda: 0)

    def run(device, command, boot=1):
        monkeypatch.setattr(stand_ins.smi_settings, "RUN", tmp_path / f"boot-{boot}")
        options = stand_ins.nvidia_smi.parse(command.split())
        return stand_ins.nvidia_smi.answer(options, {0: make_gpu(DESCRIBED[device])}, "580.95.05")

    return run


def test_instances_in_the_wrong_order_fail_as_in_nvidias_guide(stand_ins, smi):
    list(smi("20b5", "-mig 1"))
    made = []
    with pytest.raises(stand_ins.nvml.Refusal, match="using profile 9: Insufficient Resources"):
        made.extend(smi("20b5", "mig -cgi 19,19,14,9"))
    assert [line.split()[5] for line in made[:2]] == ["13", "11"]
    assert made[2].startswith("Successfully created GPU instance ID  3 on GPU  0 using profile")


@pytest.mark.parametrize(("device", "mode"), [("20b5", "Enabled"), ("2330", "Disabled")])
def test_a_boot_loses_the_instances_and_from_hopper_on_the_mode(smi, device, mode):
    for command in ("-mig 1", "mig -cgi 9,9 -C", "-e 0"):
        list(smi(device, command))
    query = "--query-gpu=mig.mode.current,ecc.mode.current --format=csv,noheader"
    assert (list(smi(device, query)), len(list(smi(device, "-L")))) == (["Enabled, Enabled"], 3)
    assert list(smi(device, query, boot=2)) == [f"{mode}, Disabled"]
    assert len(list(smi(device, "-L", boot=2))) == 1


def test_the_imex_table_is_the_captured_one_but_for_its_time(stand_ins):
    def lines(text):
        return [line.rstrip() for line in text.splitlines() if not re.match(r"\d+/\d+/", line)]

    nodes = [f"192.0.2.{number}" for number in range(10, 28)]
    state = {"version": "570.172", "links": dict.fromkeys(nodes, "C")}
    ours = stand_ins.nvidia_imex_ctl.report(dict.fromkeys(nodes, state), own_address="")
    assert lines(ours) == lines(reference("gpu-host-samples/imex-ctl-N-up.txt").read_text())
