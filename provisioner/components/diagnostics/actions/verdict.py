"""What a run of `dcgmi diag` has shown. Its exit code alone cannot tell.

The numbers are those of DCGM's dcgm_errors.h and dcgm_structs.h.
"""

from typing import Any, Dict, Iterator, List, NamedTuple, Sequence, Tuple

from provisioner.components.diagnostics.actions import report
from provisioner.components.diagnostics.actions.report import Complaint, Result
from provisioner.remote.shell import Output

# The outcomes.
RUNNING = "running"
PASSED = "passed"
FAILED = "failed"  # the hardware is at fault
UNPROVEN = "unproven"  # nothing is known against the hardware, and not enough for it
BUSY = "busy"  # something else has a GPU

_EXIT_ERROR, _EXIT_ISOLATE, _EXIT_ALREADY_RUNNING = 226, 205, 217
_MONITOR, _ISOLATE, _CONFIGURATION = 1, 2, 5  # severities
_SOFTWARE_CATEGORIES = (3, 4, 6, 7, 8, 16)  # settings, libraries, CUDA, EUD, other, DCGM itself
_ABORTED = 47  # an error's code, whose severity is that of a configuration
_MAX_CHARACTERS = 400  # of one of DCGM's texts
_MAX_LINES = 12

# A GPU as the host knows it: its `index`, its `address` and its `serial`, which may be None.
Gpu = Dict[str, Any]


class Verdict(NamedTuple):
    outcome: str
    lines: Sequence[str] = ()  # the reasons. For a pass, what DCGM complained of or skipped.
    gpus: Sequence[str] = ()  # the bus addresses of those that have failed


class _Observation(NamedTuple):
    outcome: str  # that it leads to
    text: str
    gpus: Sequence[str] = ()


def judge(done: Output, level: int, gpus: Sequence[Gpu]) -> Verdict:
    if done.rc == _EXIT_ALREADY_RUNNING:
        return Verdict(BUSY, ["another run of `dcgmi diag` is under way"])
    try:
        parsed = report.parse(done.out)
    except report.NotUnderstood:
        said = _one_line(done.tail(3)) or "it printed nothing"
        return Verdict(UNPROVEN, [f"dcgmi exited {done.rc} without a report: {said}"])
    if parsed.runtime_error:
        return Verdict(UNPROVEN, [f"it could not run: {_one_line(parsed.runtime_error)}"])

    addresses = _addresses_by_id(parsed.serials, gpus)
    found = [each for result in parsed.results for each in _observations(result, addresses)]
    found += _of_exit_code(done.rc, parsed.results, found)
    tested = {addresses.get(id) for id in _tested(parsed.results, level)}
    untested = [gpu["address"] for gpu in gpus if gpu["address"] not in tested]
    if untested or not gpus:
        found.append(_Observation(UNPROVEN, f"no test of level {level} has passed", untested))

    failures = [each for each in found if each.outcome == FAILED]
    if failures:
        failed_gpus = sorted({address for each in failures for address in each.gpus})
        return Verdict(FAILED, _lines(failures), failed_gpus)
    doubts = [each for each in found if each.outcome == UNPROVEN]
    remarks = [each for each in found if each.outcome == PASSED]
    return Verdict(UNPROVEN if doubts else PASSED, _lines(doubts + remarks))


def _addresses_by_id(serials: Dict[int, str], gpus: Sequence[Gpu]) -> Dict[int, str]:
    """DCGM's ids are nvidia-smi's indexes from when its engine started, so a serial says more."""
    by_serial = {}
    for id, serial in serials.items():
        matches = [gpu["address"] for gpu in gpus if gpu["serial"] == serial]
        if len(matches) == 1:
            by_serial[id] = matches[0]
    others = [gpu for gpu in gpus if gpu["address"] not in by_serial.values()]
    return {**{gpu["index"]: gpu["address"] for gpu in others}, **by_serial}


def _observations(result: Result, addresses: Dict[int, str]) -> Iterator[_Observation]:
    gpus = [addresses[id] for id in result.gpus if id in addresses]
    if result.status in ("Skip", "Not Run"):
        what = "was skipped" if result.status == "Skip" else "was not run"
        yield _Observation(PASSED, f"the test {result.test} {what}", gpus)
    elif result.status not in ("Pass", "Warn", "Fail"):
        text = f"the test {result.test} has the unknown status {_one_line(result.status)}"
        yield _Observation(UNPROVEN, text, gpus)
    elif result.status == "Fail" and not result.complaints:
        yield _Observation(FAILED, f"the test {result.test} failed, and gave no reason", gpus)
    for complaint in result.complaints:
        kind = " (configuration)" if _is_about_configuration(complaint) else ""
        text = f"{result.test}{kind}: {_one_line(complaint.text)}"
        yield _Observation(_outcome_of(complaint, result), text, gpus)


def _is_about_configuration(complaint: Complaint) -> bool:
    return complaint.severity == _CONFIGURATION and complaint.code != _ABORTED


def _outcome_of(complaint: Complaint, result: Result) -> str:
    if complaint.severity == _ISOLATE:
        return FAILED
    if _is_about_configuration(complaint):
        return PASSED
    if result.status != "Fail" and complaint.severity in (None, _MONITOR):
        return PASSED
    # Such as a library that is missing, or a desktop on the GPU.
    is_about_software = complaint.category in _SOFTWARE_CATEGORIES or complaint.code == _ABORTED
    may_be_about_software = complaint.severity is None and result.is_deployment
    return UNPROVEN if is_about_software or may_be_about_software else FAILED


def _of_exit_code(
    code: int, results: Sequence[Result], found: Sequence[_Observation]
) -> List[_Observation]:
    """What the code says beyond the report."""
    if code == 0 or any(each.outcome == FAILED for each in found):
        return []
    if code == _EXIT_ISOLATE:
        return [_Observation(FAILED, f"dcgmi exited {code}, which asks to isolate a GPU")]
    if code == _EXIT_ERROR and any(result.complaints for result in results):
        return []
    return [_Observation(UNPROVEN, f"dcgmi exited {code}")]


def _tested(results: Sequence[Result], level: int) -> Iterator[int]:
    """Level 1 is the deployment tests. A higher level has shown nothing more by passing those."""
    for result in results:
        has_passed = result.status in ("Pass", "Warn")
        if not result.is_deployment:
            counts = has_passed
        else:
            # Version 4 makes all its checks in one test, which a wrong setting fails.
            has_only_complained = result.status == "Fail" and bool(result.complaints)
            counts = level == 1 and (has_passed or has_only_complained)
        if counts:
            yield from result.gpus


def _lines(observations: Sequence[_Observation]) -> List[str]:
    """One for each text, with all the GPUs of which it was said."""
    gpus_by_text: Dict[str, Tuple[str, ...]] = {}
    for each in observations:
        gpus_by_text[each.text] = (*gpus_by_text.get(each.text, ()), *each.gpus)
    lines = [
        f"GPU {', '.join(sorted(set(gpus)))}: {text}" if gpus else text
        for text, gpus in gpus_by_text.items()
    ]
    if len(lines) > _MAX_LINES:
        return [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES} more"]
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_MAX_CHARACTERS]
