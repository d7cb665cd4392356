"""Our marks on a Node that is cordoned, and how they are told from others'. See docs/formats.md.

The functions that change a Node do so in place, for `Tools.edit`.
"""

import json

from provisioner.cluster.merge import Document, dig

VERSION = 1  # of each note
CORDON = "provisioner/cordon"  # the annotation that marks a cordon as that of our turn
QUARANTINE = "provisioner/quarantine"  # marks it as that of our quarantine
_NO_SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
_SCALE_DOWN_NOTE = "provisioner/scale-down"  # marks that annotation as ours
_OUR_MANAGER = "provisioner"


def annotations_of(item: Document) -> dict[str, str]:
    return dig(item, "metadata", "annotations") or {}


def is_cordoned(item: Document) -> bool:
    return bool(item["spec"].get("unschedulable"))


def is_ours(item: Document) -> bool:
    """Whether a turn has cordoned the Node."""
    return is_cordoned(item) and has_our_cordon_note(item) and not _was_cordoned_by_another(item)


def is_quarantined(item: Document) -> bool:
    """If a turn has left its note too, it found the quarantine lifted, and cordoned anew."""
    has_only_that_note = QUARANTINE in annotations_of(item) and not has_our_cordon_note(item)
    return is_cordoned(item) and has_only_that_note and not _was_cordoned_by_another(item)


def is_anothers(item: Document) -> bool:
    return is_cordoned(item) and not (is_ours(item) or is_quarantined(item))


def has_our_cordon_note(item: Document) -> bool:
    return bool(_note(item, CORDON))


def managers(item: Document) -> set[str]:
    """The programs that the API server has down as having cordoned the Node."""
    return _managers_of(item, "f:spec", "f:unschedulable")


def add(item: Document, owner: str, reason: str) -> None:
    item["spec"]["unschedulable"] = True
    note = {"owner": owner}
    if reason:
        note["reason"] = reason
    write_note(item, CORDON, note)


def remove(item: Document) -> None:
    """Someone else's cordon stays."""
    if is_ours(item):
        del item["spec"]["unschedulable"]
    if has_our_cordon_note(item):
        del item["metadata"]["annotations"][CORDON]


def forbid_scale_down(item: Document) -> None:
    """To Cluster Autoscaler, a drained Node is one that nobody needs."""
    if ban := add_scale_down_ban(item):
        write_note(item, _SCALE_DOWN_NOTE, ban)


def allow_scale_down(item: Document) -> None:
    if ban := _note(item, _SCALE_DOWN_NOTE):
        del item["metadata"]["annotations"][_SCALE_DOWN_NOTE]
        remove_scale_down_ban(item, ban)


def add_scale_down_ban(item: Document) -> Document | None:
    """Returns what to keep for `remove_scale_down_ban`, or None if there was a ban already."""
    before = annotations_of(item).get(_NO_SCALE_DOWN)
    if before == "true":
        return None
    item["metadata"].setdefault("annotations", {})[_NO_SCALE_DOWN] = "true"
    return {"before": before}


def remove_scale_down_ban(item: Document, ban: Document) -> None:
    """It stays if someone has made the annotation their own since."""
    annotations = item["metadata"]["annotations"]
    writers = _managers_of(item, "f:metadata", "f:annotations", f"f:{_NO_SCALE_DOWN}")
    if annotations.get(_NO_SCALE_DOWN) != "true" or writers - {_OUR_MANAGER}:
        return
    if ban.get("before") is None:
        del annotations[_NO_SCALE_DOWN]
    else:
        annotations[_NO_SCALE_DOWN] = ban["before"]


def write_note(item: Document, annotation: str, fields: Document) -> None:
    annotations = item["metadata"].setdefault("annotations", {})
    annotations[annotation] = json.dumps({"version": VERSION, **fields})


def _was_cordoned_by_another(item: Document) -> bool:
    """Our note alone would outlast someone's uncordon, and then claim their next cordon."""
    return bool(managers(item) - {_OUR_MANAGER})


def _managers_of(item: Document, *field: str) -> set[str]:
    entries = dig(item, "metadata", "managedFields") or ()
    return {entry["manager"] for entry in entries if dig(entry, "fieldsV1", *field) is not None}


def _note(item: Document, annotation: str) -> Document:
    try:
        return dict(json.loads(annotations_of(item).get(annotation) or "{}"))
    except (ValueError, TypeError):
        return {}
