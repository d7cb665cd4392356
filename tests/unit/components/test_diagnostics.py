"""The verdict on `dcgmi diag -j`. The reports follow Diag.cpp of DCGM 4.6.0, 3.3.9 and 3.1.8."""

import json

import pytest

from provisioner.components.diagnostics.actions.verdict import judge
from provisioner.components.diagnostics.assess import assess, level_to_pass
from provisioner.remote.shell import Output
from tests.cases.healthy import planned

A, B = "0000:3b:00.0", "0000:5e:00.0"
GPUS = [{"index": 0, "address": A, "serial": "111"}, {"index": 1, "address": B, "serial": "222"}]
# Each is a code, with the severity and the category that dcgm_errors.c gives it.
MEMORY_MISMATCH = (58, 2, 10)
PENDING_REMAP = (85, 6, 10)
LOW_BANDWIDTH = (30, 4, 13)
THERMAL = (40, 1, 9)
PERSISTENCE = (29, 5, 8)
PCIE_WIDTH = (46, 5, 13)
NO_LIBRARY = (22, 4, 4)
DESKTOP = (25, 6, 8)
ABORTED = (47, 5, 8)


def warning(error, key="warning"):
    code, severity, category = error
    numbers = {"error_id": code, "error_severity": severity, "error_category": category}
    return {key: f"error {code}", **numbers}


def result(id, outcome):
    """`outcome` is a status, or the error with which the test fails."""
    entity = {"entity_group": "GPU", "entity_group_id": 1, "entity_id": id}
    if isinstance(outcome, str):
        return entity | {"status": outcome}
    return entity | {"status": "Fail", "warnings": [warning(outcome)]}


def version_4(software=("Pass", "Pass"), general=None, serials=("111", "222"), **loads):
    def described(name, outcomes):
        results = [result(id, outcome) for id, outcome in enumerate(outcomes) if outcome]
        errors = [error for each in results for error in each.get("warnings", ())]
        summary = {"status": "Fail" if errors else results[0]["status"], "warnings": errors}
        if general:
            summary = {"status": "Fail", "warnings": [*errors, warning(general)]}
        return {"name": name, "results": results, "test_summary": summary}

    categories = [{"category": "Deployment", "tests": [described("software", software)]}]
    if loads:
        tests = [described(name, outcomes) for name, outcomes in loads.items()]
        categories.append({"category": "Hardware", "tests": tests})
    entities = [{"entity_id": id, "serial_num": serial} for id, serial in enumerate(serials)]
    return {
        "DCGM Diagnostic": {"test_categories": categories},
        "entity_groups": [{"entity_group_id": 1, "entities": entities}],
    }


def version_3(deployment, memory=None, gpus=2):
    tests = [{"name": "Denylist", "results": [{"status": "Pass"}]}]
    tests.append({"name": "Persistence Mode", "results": [deployment]})
    categories = [{"category": "Deployment", "tests": tests}]
    if memory:
        tests = [{"name": "GPU Memory", "results": memory}]
        categories.append({"category": "Hardware", "tests": tests})
    body = {"test_categories": categories}
    return {"DCGM GPU Diagnostic": body, "GPU Device IDs": ["20b5"] * gpus}


def verdict(report, code=0, level=2):
    return judge(Output(code, json.dumps(report), ""), level, GPUS)


def test_the_captured_complaint_is_said_and_is_no_hardware_fault(sample):
    text = sample("../gpu-host-samples/dcgmi-diag-r1-fail.json")
    outcome, lines, gpus = judge(Output(226, text, ""), 1, GPUS[:1])
    assert (outcome, list(gpus), len(lines)) == ("passed", [], 1)
    assert lines[0].startswith(f"GPU {A}: software (configuration): Persistence Mode:")
    assert judge(Output(226, text, ""), 2, GPUS[:1]).outcome == "unproven"
    assert judge(Output(226, text, ""), 1, GPUS).lines[0].startswith(f"GPU {B}: no test")


@pytest.mark.parametrize(
    ("second_gpu", "code", "outcome", "words"),
    [
        (MEMORY_MISMATCH, 205, "failed", "pcie: error 58"),
        (PENDING_REMAP, 226, "failed", "error 85"),
        (LOW_BANDWIDTH, 226, "failed", "error 30"),
        (THERMAL, 226, "failed", "error 40"),
        ("Fail", 0, "failed", "gave no reason"),
        (PCIE_WIDTH, 226, "passed", "pcie (configuration): error 46"),
        ("Skip", 0, "passed", "the test pcie was skipped"),
        (NO_LIBRARY, 226, "unproven", "error 22"),
        (DESKTOP, 226, "unproven", "error 25"),
        (ABORTED, 226, "unproven", "error 47"),
        ("Retest", 0, "unproven", "unknown status Retest"),
    ],
)
def test_each_kind_of_result_is_told_apart_and_names_its_gpu(second_gpu, code, outcome, words):
    found = verdict(version_4(memory=("Pass", "Pass"), pcie=("Pass", second_gpu)), code)
    assert (found.outcome, list(found.gpus)) == (outcome, [B] if outcome == "failed" else [])
    (line,) = found.lines
    assert line.startswith(f"GPU {B}: ") and words in line


@pytest.mark.parametrize(
    ("loads", "untested"),
    [
        ({}, f"{A}, {B}"),
        ({"memory": ("Skip", "Skip"), "pcie": ("Skip", "Skip")}, f"{A}, {B}"),
        ({"memory": ("Pass", "Skip")}, B),
        ({"memory": ("Pass", None)}, B),
        ({"memory": ("Pass", PCIE_WIDTH)}, B),
    ],
)
def test_a_gpu_that_passed_no_test_under_load_has_proved_nothing(loads, untested):
    found = verdict(version_4(**loads))
    assert found.outcome == "unproven"
    assert found.lines[0] == f"GPU {untested}: no test of level 2 has passed"


def test_level_one_is_the_deployment_tests():
    assert verdict(version_4(), level=1) == ("passed", [], ())
    assert verdict(version_4(("Skip", "Skip")), level=1).outcome == "unproven"


def test_a_hardware_failure_is_not_hidden_by_a_complaint_or_by_what_was_skipped_for_it():
    found = verdict(version_4((PERSISTENCE, PENDING_REMAP), memory=("Pass", "Skip")), 226)
    assert (found.outcome, found.gpus) == ("failed", [B])


def test_a_complaint_about_no_gpu_explains_the_failure_of_all():
    assert verdict(version_4(("Fail", "Fail"), PERSISTENCE), 226, 1).outcome == "passed"
    assert verdict(version_4(("Fail", "Fail"), NO_LIBRARY), 226, 1).outcome == "unproven"
    assert verdict(version_4(general=MEMORY_MISMATCH), 205, 1).outcome == "failed"


def test_a_gpu_is_known_by_its_serial_where_dcgm_numbers_them_otherwise():
    report = version_4(serials=("222", "111"), memory=(MEMORY_MISMATCH, "Pass"))
    assert verdict(report, 205).gpus == [B]


def test_a_cpu_is_not_taken_for_the_gpu_of_its_number():
    report = version_4(memory=("Pass", "Pass"))
    (memory,) = report["DCGM Diagnostic"]["test_categories"][1]["tests"]
    memory["results"][1] |= {"entity_group": "CPU", "entity_group_id": 7}
    assert verdict(report).outcome == "unproven"


@pytest.mark.parametrize(
    ("code", "outcome"), [(205, "failed"), (226, "unproven"), (203, "unproven")]
)
def test_an_exit_code_that_the_report_does_not_explain_counts(code, outcome):
    assert verdict(version_4(memory=("Pass", "Pass")), code).outcome == outcome


def test_version_3_is_read_too():
    fine = {"status": "Pass"}
    off = {"status": "Fail", "gpu_id": 1, "warnings": [warning(PERSISTENCE, "warnings")]}
    first = {"gpu_id": "0", "status": "Pass"}
    broken = {"gpu_id": "1", "status": "Fail", "warnings": [warning(MEMORY_MISMATCH)]}
    assert verdict(version_3(fine), level=1).outcome == "passed"
    assert verdict(version_3(fine, gpus=1), level=1).outcome == "unproven"
    remark = f"GPU {B}: Persistence Mode (configuration): error 29"
    assert verdict(version_3(off), 226, 1) == ("passed", [remark], ())
    assert verdict(version_3(fine, [first, broken]), 205).gpus == [B]
    assert verdict(version_3(fine, [None, first | {"gpu_id": "1"}])).outcome == "unproven"


def test_before_3_3_there_is_only_text():
    off = {"status": "Fail", "warnings": "Persistence mode for GPU 0 is disabled"}
    assert verdict(version_3(off), 226, 1).outcome == "unproven"
    broken = {"gpu_ids": "1", "status": "Fail", "warnings": "A memory mismatch was detected"}
    assert verdict(version_3({"status": "Pass"}, [broken]), 226).gpus == [B]


@pytest.mark.parametrize(
    ("code", "text", "outcome", "words"),
    [
        (204, '{"DCGM Diagnostic": {"runtime_error": "no nvvs\\n"}}', "unproven", "run: no nvvs"),
        (217, '{"DCGM Diagnostic": {"runtime_error": "running"}}', "busy", "another run"),
        (255, "Error: Unable to start an embedded host engine.", "unproven", "embedded host"),
        (0, "", "unproven", "printed nothing"),
        (0, '{"DCGM Diagnostic": {}}', "unproven", "no test of level 1"),
        (0, '{"DCGM Diagnostic": {"test_categories": [7]}}', "unproven", "without a report"),
    ],
)
def test_a_run_that_could_not_start_is_no_failure_and_no_pass(code, text, outcome, words):
    found = judge(Output(code, text, ""), 1, GPUS)
    assert found.outcome == outcome and words in found.lines[0]


@pytest.mark.parametrize("owner", ["operator", "guest"])
def test_a_host_without_a_driver_of_its_own_needs_no_dcgmi_and_is_warned_of(owner):
    node, facts, _ = planned(None, {"health": {"diagnostics": 2}})
    assert level_to_pass(node, facts) == 2
    node = node.model_copy(update={"driver": node.driver.model_copy(update={"owner": owner})})
    found = [(finding.id, finding.severity) for finding in assess(node, facts)]
    assert (level_to_pass(node, facts), found) == (0, [("health.diagnostics_skipped", "warning")])
