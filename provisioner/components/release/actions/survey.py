"""What a release would do to this node, and what stands in its way. It only reads."""

import glob
import os
import re
from typing import Any, Dict, Iterable, List, Optional, Tuple

from provisioner.components.boot.probe import command_line, initramfs
from provisioner.components.release.actions import file_search, lasting
from provisioner.components.release.actions.file_search import NOT_KNOWN, UNTIL_PURGE, FileSearch
from provisioner.packaging.node import package_manager
from provisioner.remote import journal, lease, released
from provisioner.remote.gpu_daemons import StoppedDaemons
from provisioner.remote.shell import Reply

# The kinds of thing that go.
HOLD = "hold"
ARGUMENT = "kernel argument"
FILE = "file"
FOLDER = "folder"
INITRAMFS = "initramfs"  # its copies of our files. It is named by its kernel's release.
RECORD = "record"  # what a later run needs to finish the work, and so goes last

_WITHOUT_HOLDS = (
    "from now on: an upgrade can replace the driver under running jobs, or bring a kernel that "
    "has no module for it"
)


class Survey:
    def __init__(self, purge: bool) -> None:
        record = journal.load()
        search = FileSearch(purge)
        self.going: List[Tuple[str, str]] = []  # a kind and a name
        self.staying = dict(search.staying)
        if not purge:
            # What even a purge would leave must not be said to go with one.
            for path, reason in FileSearch(purge=True).staying.items():
                if path in self.staying:
                    self.staying[path] = reason
        self.afterwards = list(search.afterwards)
        self._holds(record["holds"])
        self._kernel_arguments(purge)
        self.going += [(FILE, path) for path in search.files]
        self.going += [(FOLDER, path) for path in search.folders]
        if purge:
            self.going += [(INITRAMFS, release) for release in _images_to_rebuild(self.staying)]
        self._records(purge)
        self.afterwards += lasting.forgotten_with_the_journal(record)
        if self.going:
            for path, reason in file_search.lasting_files().items():
                if path not in search.files:
                    self.staying.setdefault(path, reason)
            self.staying.update(lasting.other_than_files(record))

    def names(self, kind: str) -> List[str]:
        return [name for its_kind, name in self.going if its_kind == kind]

    def _holds(self, ours: List[str]) -> None:
        if not ours:
            return
        self.going += [(HOLD, name) for name in ours]
        self.afterwards.insert(0, _WITHOUT_HOLDS)
        for package in package_manager().installed():
            if package.status.startswith("h") and package.name not in ours:
                self.staying[f"the hold of {package.name}"] = "it is someone else's"

    def _kernel_arguments(self, purge: bool) -> None:
        added = command_line.added_arguments()
        words = added["args"] + added["iommu"]
        drop_in = file_search.ROOT + command_line.DROP_IN
        if words and purge and drop_in not in self.staying:
            self.going += [(ARGUMENT, word) for word in words]
            self.afterwards.append(f"at the next boot: the kernel lacks {' '.join(words)}")
        elif words:
            reason = f"they are in {drop_in}" if purge else "they go with --purge"
            self.staying[f"the kernel arguments {' '.join(words)}"] = reason
        elif purge and os.path.exists(drop_in) and drop_in not in self.staying:
            # The journal was lost, so only the file knows them.
            self.afterwards.append(f"at the next boot: the kernel lacks the arguments in {drop_in}")

    def _records(self, purge: bool) -> None:
        the_journal, note, lock = (
            os.path.join(journal.FOLDER, name)
            for name in ("journal.json", released.FILE, lease.FILE)
        )
        if not purge:
            if os.path.exists(the_journal):
                self.going.append((RECORD, the_journal))
            if self.going or os.path.exists(note):
                self.staying[note] = f"we leave it to keep `remediate` away, and {UNTIL_PURGE}"
            return
        records = (the_journal, lease.WORKING, note)
        self.going += [(RECORD, path) for path in records if os.path.exists(path)]
        known = {lock, *(name for _, name in self.going)}
        others = set(glob.glob(journal.FOLDER + "/*")) - known
        for path in sorted(others):
            if not any(name.startswith(path + "/") for name in self.staying):
                self.staying.setdefault(path, NOT_KNOWN)
        if os.path.isdir(journal.FOLDER) and not others:
            self.going.append((RECORD, journal.FOLDER))

    def described(self) -> Reply:
        return {
            "removes": [{"kind": kind, "name": name} for kind, name in self.going],
            "stays": [{"name": name, "reason": reason} for name, reason in self.staying.items()],
            "afterwards": self.afterwards,
        }


def survey(purge: bool) -> Reply:
    found = Survey(purge).described()
    return {"survey": dict(found, obstacle=obstacle(), lock=lease.current())}


def obstacle() -> Optional[str]:
    """Why the node still needs its journal, with the cure."""
    record = journal.load()
    pause = record.get("paused")
    if pause:
        return f"it was paused by {pause['owner']} ({pause['reason']}): run `provisioner resume`"
    if record.get("turn") or record.get("disrupted"):
        return "a rollout took it out of service, and has not returned it: run `provisioner apply`"
    if _has_cut_off_transaction(record):
        return "a package transaction was cut off: `provisioner apply` finishes it"
    if any(StoppedDaemons(section, ()).owed() for section in ("health", "mig")):
        return "a run that was cut off left services stopped: `provisioner apply` starts them"
    return None


def _has_cut_off_transaction(record: Dict[str, Any]) -> bool:
    if record.get("transaction") or record.get("owed_packages"):
        return True
    if record.get("update") and not record["update"].get("finished"):
        return True
    # Only dpkg itself knows of any other transaction of apt's.
    was_cut_off = any(entry.get("outcome") != "done" for entry in record["entries"])
    return was_cut_off and any(package.is_broken for package in package_manager().installed())


def _images_to_rebuild(staying: Iterable[str]) -> List[str]:
    """Each image is asked, so that one which a killed release did not get to is found again."""
    kept = {os.path.basename(path) for path in staying}
    found = []
    for release in map(os.path.basename, file_search.find("/lib/modules/*")):
        listing = initramfs.listing_of(release)
        copies = re.findall(r"(?m)etc/[\w-]+\.d/((?:zz-)?provisioner-[\w-]+\.conf)$", listing)
        if set(copies) - kept:
            found.append(release)
    return found
