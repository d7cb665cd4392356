"""The note that `release` leaves in place of the journal. See docs/formats.md."""

from typing import Any, Dict, List, Optional

from provisioner.remote import journal

FILE = "released.json"


def load() -> Optional[Dict[str, Any]]:
    return journal.load_document(FILE, {"owner": str, "when": str, "arguments": dict})


def kernel_arguments() -> Dict[str, Any]:
    """Return the arguments that we added. They outlive the journal, since grubby names no owner."""
    record = journal.load()
    if "arguments" not in record:
        record = load() or {"arguments": {}}
    return dict(record["arguments"])


def write(owner: str, created_files: Dict[str, List[str]]) -> None:
    note = {"owner": owner, "when": journal.now(), "arguments": kernel_arguments()}
    with journal.exclusive():
        journal.save_document(
            FILE, dict(note, created_files=created_files, version=journal.VERSION)
        )


def take_back() -> None:
    """End the release: move what the note has kept back into the journal."""
    note = load()
    if not note:
        return
    with journal.editing() as record:
        record["arguments"] = kernel_arguments()
        record.setdefault("created_files", note.get("created_files", {}))
    journal.save_document(FILE, None)
