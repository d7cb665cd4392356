"""DCGM on a fake machine. The product's own code judges its report, and keeps the record."""

import json

from provisioner.components.diagnostics.actions import record, verdict
from provisioner.components.diagnostics.actions.run import ANSWER_SECONDS
from provisioner.remote import lease
from provisioner.remote.shell import Output

SECONDS = {1: 10, 2: 120, 3: 900}
# Errors as dcgm_errors.c has them.
MISMATCH = {"warning": "A memory mismatch", "error_severity": 2, "error_category": 10}
NARROW_LINK = {"warning": "The PCIe link is narrow", "error_severity": 5, "error_category": 13}


class Dcgm:
    def __init__(self, machine):
        self._machine = machine
        self.is_installed = True
        self.results = {}  # by a GPU's index: "Skip", or the error that its last test fails with
        self.hangs = False
        self.runs = []  # the level of each
        self._ends_at = None

    def diagnose(self, call):
        """As run.py does it, which tests/remote tests with real processes."""
        machine = self._machine
        machine.run(lease.renew, token=call.run)
        if not machine.run(lambda: record.attempt_named(call.attempt)):
            machine.run(record.begin, name=call.attempt, level=call.level)
            self._ends_at = machine.clock.monotonic() + SECONDS[call.level]
            if not machine.jobs:
                self.runs.append(call.level)
        if machine.jobs:
            found = verdict.Verdict(verdict.BUSY, ["the GPUs are in use"])
        else:
            machine.clock.sleep(ANSWER_SECONDS)
            if self.hangs or machine.clock.monotonic() < self._ends_at:
                return {"outcome": verdict.RUNNING, "lines": []}
            found = verdict.judge(self._output(call.level), call.level, call.gpus)
        machine.run(record.end, name=call.attempt, level=call.level, verdict=found)
        return {"outcome": found.outcome, "lines": found.lines}

    def _output(self, level):
        tests = {"Deployment": "software", "Hardware": "memory"}
        categories = [
            {"category": category, "tests": [{"name": name, "results": self._passes()}]}
            for category, name in list(tests.items())[:level]
        ]
        code = 0
        for index, result in self.results.items():
            entry = categories[-1]["tests"][0]["results"][index]
            if result == "Skip":
                entry["status"] = result
            else:
                entry.update(status="Fail", warnings=[result])
                code = 205 if result["error_severity"] == 2 else code or 226
        return Output(code, json.dumps({"DCGM Diagnostic": {"test_categories": categories}}), "")

    def _passes(self):
        return [{"entity_id": index, "status": "Pass"} for index in range(self._machine.gpus)]
