#!/usr/bin/python3 -BS
"""dcgmi diag -r N -j and dcgmi discovery -l, as DCGM 4 answers them.

For the diagnostics, no host engine has to run: where the real one reaches none, it starts one
inside itself.
"""

import argparse
import json
import socket
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import nvml
from gpu_state import Gpu
from machine import RUN
from nv_hostengine import ADDRESS

Json = dict[str, Any]
VERSION = "4.6.0"
RUNS = RUN / "dcgmi-runs"  # the level of each run in this boot, for tests to read
TEST_FAILED, ISOLATE_THE_GPU, CONNECTION_LOST, NO_NVML = 226, 205, 235, 200
ISOLATE, TRIAGE, CONFIGURATION, RESET = 2, 4, 5, 6  # severities
OTHER_SOFTWARE, MEMORY, OTHER_HARDWARE = 8, 10, 15  # categories
GPU_GROUP = {"entity_group": "GPU", "entity_group_id": 1}
# By category, each test and the lowest level that has it.
TESTS = {
    "Deployment": {"software": 1},
    "Hardware": {"memory": 2, "diagnostic": 3, "nvbandwidth": 3},
    "Integration": {"pcie": 2},
    "Stress": {"memory_bandwidth": 3, "targeted_stress": 3, "targeted_power": 3},
}


class Error(NamedTuple):
    error_id: int
    error_severity: int
    error_category: int
    warning: str  # {} stands for the GPU's index


PERSISTENCE_IS_OFF = Error(
    29, CONFIGURATION, OTHER_SOFTWARE, "Persistence Mode: Persistence mode for GPU {} is disabled."
)
# By test, the faults that it finds.
FOUND_BY = {
    "software": {
        "remap-failure": Error(
            80, RESET, MEMORY, "Page Retirement/Row Remap: Row remapping failed on GPU {}."
        ),
        "remap-pending": Error(
            85, RESET, MEMORY, "Page Retirement/Row Remap: GPU {} has row remappings pending."
        ),
        "retirement-pending": Error(
            6, RESET, MEMORY, "Page Retirement/Row Remap: GPU {} has a page retirement pending."
        ),
        "sram-threshold": Error(118, ISOLATE, MEMORY, "SRAM Threshold Count: Exceeded on GPU {}."),
        "inforom": Error(9, TRIAGE, OTHER_HARDWARE, "Inforom: GPU {} has a corrupt InfoROM."),
    },
    "memory": {
        "bad-memory": Error(58, ISOLATE, MEMORY, "A memory mismatch was detected on GPU {}."),
    },
}
NEEDS_A_RESET = Error(125, RESET, OTHER_HARDWARE, "GPU Recovery State: GPU {} requires a reset.")
NEEDS_A_REBOOT = Error(
    126, ISOLATE, OTHER_HARDWARE, "GPU Recovery State: GPU {} requires a reboot of the node."
)


def errors_of(test: str, gpu: Gpu) -> Iterator[Error]:
    yield from (error for fault, error in FOUND_BY.get(test, {}).items() if gpu.has(fault))
    if test == "software" and not gpu.is_persistent:
        yield PERSISTENCE_IS_OFF
    if test == "software" and gpu.recovery_action != "None":
        yield NEEDS_A_REBOOT if gpu.recovery_action == "Reboot" else NEEDS_A_RESET


def result_of(test: str, index: int, gpu: Gpu) -> Json:
    result: Json = {**GPU_GROUP, "entity_id": index}
    if test != "software" and gpu.has("diag-skips"):
        return {**result, "status": "Skip"}
    warnings = [
        {**error._asdict(), "warning": error.warning.format(index)}
        for error in errors_of(test, gpu)
    ]
    if warnings:
        return {**result, "status": "Fail", "warnings": warnings}
    return {**result, "status": "Pass"}


def run_test(test: str, gpus: list[Gpu]) -> Json:
    results = [result_of(test, index, gpu) for index, gpu in enumerate(gpus)]
    statuses = {result["status"] for result in results}
    # One GPU that passed hides the others' skips in the summary.
    summary: Json = {"status": min(statuses, key=("Fail", "Pass", "Skip").index)}
    if warnings := [warning for result in results for warning in result.get("warnings", ())]:
        summary["warnings"] = warnings
    return {"name": test, "results": results, "test_summary": summary}


def report(level: int, gpus: list[Gpu], driver: str) -> Json:
    categories = []
    for category, levels in TESTS.items():
        if tests := [run_test(test, gpus) for test, lowest in levels.items() if lowest <= level]:
            categories.append({"category": category, "tests": tests})
    entities = [
        {"device_id": gpu.device, "entity_id": index, "serial_num": gpu.serial}
        for index, gpu in enumerate(gpus)
    ]
    return {
        "DCGM Diagnostic": {"test_categories": categories},
        "entity_groups": [{"entities": entities, **GPU_GROUP}],
        "metadata": {"Driver Version Detected": driver, "version": VERSION},
    }


def exit_code(answer: Json) -> int:
    severities = {
        warning["error_severity"]
        for category in answer["DCGM Diagnostic"]["test_categories"]
        for test in category["tests"]
        for warning in test["test_summary"].get("warnings", ())
    }
    if ISOLATE in severities:
        return ISOLATE_THE_GPU
    return TEST_FAILED if severities else 0


def show(answer: Json) -> None:
    print(json.dumps(answer, indent="\t", separators=(",", " : "), sort_keys=True))


def give_up(code: int, cause: str) -> int:
    message = f"Error: Unable to complete diagnostic. Return: ({code - 256}) : {cause}\n"
    show({"DCGM Diagnostic": {"runtime_error": message, "version": VERSION}})
    return code


def discover() -> int:
    try:
        with socket.create_connection(ADDRESS) as engine:
            gpus = json.load(engine.makefile())
    except OSError:
        print("Error: unable to establish a connection to the specified host: localhost")
        print(
            "Error: Unable to connect to host engine. Host engine connection invalid/disconnected."
        )
        return CONNECTION_LOST
    rule = f"+{'-' * 8}+{'-' * 70}+"
    print(f"{len(gpus)} GPU{'' if len(gpus) == 1 else 's'} found (Active).")
    print(rule, f"| GPU ID | {'Device Information':69}|", rule, sep="\n")
    for index, (name, address, uuid) in enumerate(gpus):
        print(f"| {index:<7}| {'Name: ' + name:69}|")
        print(f"|        | {'PCI Bus ID: 0000' + address.upper():69}|")
        print(f"|        | {'Device UUID: ' + uuid:69}|", rule, sep="\n")
    print("0 NvSwitches found.")
    return 0


def main() -> int:
    if sys.argv[1:] == ["discovery", "-l"]:
        return discover()
    parser = argparse.ArgumentParser(prog="dcgmi")
    parser.add_argument("subsystem", choices=["diag"])
    parser.add_argument("-r", "--run", type=int, choices=(1, 2, 3), required=True)
    parser.add_argument("-j", "--json", action="store_true", required=True)
    level = parser.parse_args().run
    with RUNS.open("a") as runs:
        print(level, file=runs)
    try:
        driver, gpus = nvml.driver_version(), nvml.started_gpus()
    except nvml.Refusal:
        return give_up(NO_NVML, "NVML is not loaded")
    if any(gpu.has("diag-disconnects") for gpu in gpus):
        return give_up(CONNECTION_LOST, "Host engine connection invalid/disconnected")
    answer = report(level, gpus, driver)
    show(answer)
    return exit_code(answer)


if __name__ == "__main__":
    sys.exit(main())
