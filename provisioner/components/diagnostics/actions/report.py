"""Read what `dcgmi diag -j` prints, in the forms of DCGM 3 and 4."""

import json
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

_TITLES = ("DCGM Diagnostic", "DCGM GPU Diagnostic")  # of versions 4 and 3
_GPU_ENTITIES = 1  # the other groups are CPUs, switches and so on


class Complaint(NamedTuple):
    """DCGM before 3.3 gives only the text."""

    text: str
    code: Optional[int] = None
    severity: Optional[int] = None
    category: Optional[int] = None


class Result(NamedTuple):
    """Of one test."""

    test: str
    is_deployment: bool  # it inspects software and flags, and puts no load on a GPU
    gpus: List[int]  # the ids of those that it speaks for
    status: str
    complaints: List[Complaint]


class Report(NamedTuple):
    results: List[Result]
    serials: Dict[int, str]  # by the GPU's id
    runtime_error: str  # why the run could not start, or did not finish


class NotUnderstood(Exception):
    """The text is no report."""


def parse(text: str) -> Report:
    try:
        # dcgmi may print a line of its own before or after the document.
        document, _ = json.JSONDecoder().raw_decode(text[text.index("{") :])
        body = document[_TITLES[0]] if _TITLES[0] in document else document[_TITLES[1]]
        # Version 3 names no GPU where a deployment test has passed, but lists those that it saw.
        seen = list(range(len(document.get("GPU Device IDs", ()))))
        results = [
            result
            for category in _listed(body, "test_categories")
            for test in _listed(category, "tests")
            for result in _results(test, category.get("category") == "Deployment", seen)
        ]
        return Report(results, _serials(document), str(body.get("runtime_error", "")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise NotUnderstood from None


def _listed(parent: Dict[str, Any], key: str) -> List[Any]:
    """An empty list is left out or null, and version 3 has null for what did not run."""
    return [item for item in parent.get(key) or () if item is not None]


def _results(test: Dict[str, Any], is_deployment: bool, seen: List[int]) -> Iterator[Result]:
    name, entries = str(test["name"]), _listed(test, "results")
    summary = test.get("test_summary") or {}
    # The summary has the complaints that are about no GPU. Later versions repeat the others there.
    attributed = [complaint for entry in entries for complaint in _complaints(entry)]
    general = [complaint for complaint in _complaints(summary) if complaint not in attributed]
    for entry in entries:
        complaints = _complaints(entry)
        if entry["status"] == "Fail" and not complaints:
            complaints = general
        gpus = _gpus(entry, seen if is_deployment else [])
        yield Result(name, is_deployment, gpus, str(entry["status"]), complaints)
    status = str(summary.get("status", "Not Run"))
    is_unexplained = status == "Fail" and all(entry["status"] != "Fail" for entry in entries)
    if general or is_unexplained or not entries:
        yield Result(name, is_deployment, [], status, general)


def _gpus(entry: Dict[str, Any], if_unnamed: List[int]) -> List[int]:
    if "entity_id" in entry:
        is_gpu = entry.get("entity_group_id", _GPU_ENTITIES) == _GPU_ENTITIES
        return [int(entry["entity_id"])] if is_gpu else []
    named = entry.get("gpu_id", entry.get("gpu_ids"))
    if named is not None:
        return [int(word) for word in str(named).split(",")]
    return if_unnamed if entry["status"] == "Pass" else []


def _complaints(entry: Dict[str, Any]) -> List[Complaint]:
    if isinstance(entry.get("warnings"), str):
        return [Complaint(entry["warnings"])]
    return [
        Complaint(
            # Version 3's deployment tests have the text under the plural.
            str(each.get("warning", each.get("warnings", ""))),
            each.get("error_id"),
            each.get("error_severity"),
            each.get("error_category"),
        )
        for each in _listed(entry, "warnings")
    ]


def _serials(document: Dict[str, Any]) -> Dict[int, str]:
    serials = {int(id): str(each) for id, each in document.get("GPU Device Serials", {}).items()}
    for group in _listed(document, "entity_groups"):
        if group.get("entity_group_id") == _GPU_ENTITIES:
            for entity in _listed(group, "entities"):
                serials[int(entity["entity_id"])] = str(entity.get("serial_num", ""))
    return serials
