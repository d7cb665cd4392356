"""What a release would remove from this node, and what it would leave. It only reads."""

import glob
import os
import re
from typing import Any, Dict, Iterable, List, NamedTuple, Tuple

from provisioner.components.boot.probe import command_line, initramfs
from provisioner.components.release.actions import file_search, kept_after_purge
from provisioner.components.release.actions.file_search import NOT_KNOWN, UNTIL_PURGE, search_files
from provisioner.packaging.node import package_manager
from provisioner.remote import filesystem, journal, lease, released
from provisioner.remote.shell import Reply

# The kinds of thing that go.
HOLD = "hold"
ARGUMENT = "kernel argument"
FILE = "file"
FOLDER = "folder"
INITRAMFS = "initramfs"  # its copies of our files. It is named by its kernel.
RECORD = "record"  # what a later run needs to finish the work, and so goes last

_WITHOUT_HOLDS = (
    "from now on: an upgrade can replace the driver under running jobs, or bring a kernel that "
    "has no module for it"
)


class ReleasePlan(NamedTuple):
    going: List[Tuple[str, str]]  # a kind and a name
    staying: Dict[str, str]  # the reason for each
    afterwards: List[str]

    def names(self, kind: str) -> List[str]:
        return [name for its_kind, name in self.going if its_kind == kind]

    def described(self) -> Reply:
        return {
            "removes": [{"kind": kind, "name": name} for kind, name in self.going],
            "stays": [{"name": name, "reason": reason} for name, reason in self.staying.items()],
            "afterwards": self.afterwards,
        }


def plan_release(purge: bool) -> ReleasePlan:
    record = journal.load()
    search = search_files(purge)
    plan = ReleasePlan([], dict(search.staying), list(search.afterwards))
    if not purge:
        # What even a purge would leave must not be said to go with one.
        for path, reason in search_files(purge=True).staying.items():
            if path in plan.staying:
                plan.staying[path] = reason
    _add_holds(plan, record["holds"])
    _add_kernel_arguments(plan, purge)
    plan.going.extend((FILE, path) for path in search.files)
    plan.going.extend((FOLDER, path) for path in search.folders)
    if purge:
        plan.going.extend((INITRAMFS, kernel) for kernel in _images_to_rebuild(plan.staying))
    _add_records(plan, purge)
    plan.afterwards.extend(kept_after_purge.forgotten_with_the_journal(record))
    if plan.going:
        _add_what_a_purge_keeps(plan, record)
    return plan


def _add_holds(plan: ReleasePlan, ours: List[str]) -> None:
    if not ours:
        return
    plan.going.extend((HOLD, name) for name in ours)
    plan.afterwards.insert(0, _WITHOUT_HOLDS)
    for package in package_manager().installed():
        if package.status.startswith("h") and package.name not in ours:
            plan.staying[f"the hold of {package.name}"] = "it is someone else's"


def _add_kernel_arguments(plan: ReleasePlan, purge: bool) -> None:
    added = command_line.added_arguments()
    words = added["args"] + added["iommu"]
    drop_in = filesystem.ROOT + command_line.DROP_IN
    if words and purge and drop_in not in plan.staying:
        plan.going.extend((ARGUMENT, word) for word in words)
        plan.afterwards.append(f"at the next boot: the kernel lacks {' '.join(words)}")
    elif words:
        reason = f"they are in {drop_in}" if purge else "they go with --purge"
        plan.staying[f"the kernel arguments {' '.join(words)}"] = reason
    elif purge and os.path.exists(drop_in) and drop_in not in plan.staying:
        # The journal was lost, so only the file knows them.
        plan.afterwards.append(f"at the next boot: the kernel lacks the arguments in {drop_in}")


def _add_records(plan: ReleasePlan, purge: bool) -> None:
    the_journal, note, lock = (
        os.path.join(journal.FOLDER, name) for name in ("journal.json", released.FILE, lease.FILE)
    )
    if not purge:
        if os.path.exists(the_journal):
            plan.going.append((RECORD, the_journal))
        if plan.going or os.path.exists(note):
            plan.staying[note] = f"we leave it to keep `remediate` away, and {UNTIL_PURGE}"
        return
    records = (the_journal, lease.WORKING, note)
    plan.going.extend((RECORD, path) for path in records if os.path.exists(path))
    known = {lock, *(name for _, name in plan.going)}
    others = set(glob.glob(journal.FOLDER + "/*")) - known
    for path in sorted(others):
        if not any(name.startswith(path + "/") for name in plan.staying):
            plan.staying.setdefault(path, NOT_KNOWN)
    if os.path.isdir(journal.FOLDER) and not others:
        plan.going.append((RECORD, journal.FOLDER))


def _add_what_a_purge_keeps(plan: ReleasePlan, record: Dict[str, Any]) -> None:
    for path, reason in file_search.files_kept_after_purge().items():
        if (FILE, path) not in plan.going:
            plan.staying.setdefault(path, reason)
    if command_line.loader() == "grubby":
        for path in file_search.find(kept_after_purge.GRUBBYS_FILE):
            plan.staying[path] = kept_after_purge.WHY_GRUBBYS_FILE_STAYS
    plan.staying.update(kept_after_purge.other_than_files(record))


def _images_to_rebuild(staying: Iterable[str]) -> List[str]:
    """Return the kernels whose initramfs has a file of ours that goes.

    Each image is read, so that one which a killed purge did not get to is found again.
    """
    kept = {os.path.basename(path) for path in staying}
    found = []
    for kernel in map(os.path.basename, file_search.find("/lib/modules/*")):
        listing = initramfs.listing_of(kernel)
        copies = re.findall(r"(?m)etc/[\w-]+\.d/((?:zz-)?provisioner-[\w-]+\.conf)$", listing)
        if set(copies) - kept:
            found.append(kernel)
    return found
