"""Give GPUs their settings, now and for each boot."""

import copy
from typing import Any, Dict, List

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.components.tuning.actions import record
from provisioner.components.tuning.probe import read_gpus
from provisioner.remote.boot_unit import TUNING
from provisioner.remote.shell import Failure, Reply, change, run

Value = Dict[str, Any]  # the fields of a `GpuValue`


def tune(gpus: List[Value], check: bool) -> Reply:
    stored = record.load()
    claimed = _with(stored, [value for value in gpus if value["is_ours"]])
    final = _without(claimed, [value for value in gpus if not value["is_ours"]])
    due = _not_in_effect([value for value in gpus if value["value"] != value["found"]])
    diff = ["~ " + " ".join(_command(value)) for value in due]
    diff += TUNING.diff(record.script(final))
    if not diff and final != stored:
        diff.append(f"~ {record.FILE}")

    def work() -> None:
        # What a GPU had is noted before it is changed, and forgotten after it is put back.
        record.save(claimed)
        TUNING.write(record.script(final))
        _set(due)
        record.save(final)

    return change(diff, check, work)


def _with(stored: record.Record, values: List[Value]) -> record.Record:
    result = copy.deepcopy(stored)
    for value in values:
        gpus = result.setdefault(value["setting"], {})
        gpus.setdefault(value["gpu"], {"before": value["found"]})["value"] = value["value"]
    return result


def _without(stored: record.Record, values: List[Value]) -> record.Record:
    result = copy.deepcopy(stored)
    for value in values:
        result.get(value["setting"], {}).pop(value["gpu"], None)
    return result


def _not_in_effect(values: List[Value]) -> List[Value]:
    gpus = read_gpus()["gpus"] if values else {}
    return [
        value
        for value in values
        if gpus.get(value["gpu"], {}).get(value["setting"]) != value["value"]
    ]


def _command(value: Value) -> List[str]:
    return ["nvidia-smi", "-i", value["gpu"], record.FLAGS[value["setting"]], value["value"]]


def _set(values: List[Value]) -> None:
    said = []
    for value in values:
        done = run(_command(value), SMI_SECONDS)
        if done.rc:
            raise Failure(f"{' '.join(_command(value))} failed: {done.tail(3)}")
        said.append(done.tail(3))
    # nvidia-smi takes a setting that a GPU does not support for a warning, and exits with 0.
    ignored = _not_in_effect(values)
    if ignored:
        first = ignored[0]
        raise Failure(f"{' '.join(_command(first))} had no effect: {said[values.index(first)]}")
