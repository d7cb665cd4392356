"""Find our files on the node, and decide for each whether it may go. It only reads."""

import glob
import os
import re
from typing import Container, Dict, Iterator, List, Optional

from provisioner.components.fabric_manager import probe as fabric
from provisioner.components.release.actions import kept_after_purge, our_files, runtime_files
from provisioner.components.release.actions.our_files import Part, Recogniser
from provisioner.packaging.node import package_manager
from provisioner.remote import created_files, filesystem
from provisioner.remote.boot_files import active_lines
from provisioner.remote.shell import read

UNTIL_PURGE = "it goes with --purge"
NOT_KNOWN = "it is nothing that this version of provisioner adds to a node"
_SCRATCH = ".provisioner-????????"  # left by a write that was killed


class FileSearch:
    """The files that go and those that stay. `search_files` makes one and runs it."""

    def __init__(self, purge: bool) -> None:
        self.files: List[str] = []  # that go, in this order
        self.folders: List[str] = []  # that go after them
        self.staying: Dict[str, str] = {}  # the reason for each
        self.afterwards: List[str] = []
        self._purge = purge
        self._possible_users: List[str] = []

    def run(self) -> None:
        self._possible_users = [
            path for path in find(*our_files.USERS_OF_OUR_FILES) if not os.path.islink(path)
        ]
        for part in our_files.PARTS:
            for group in _groups(part):
                self._judge(part, group)
        self._judge_runtime_files()
        if self._purge:
            self._judge_the_rest()
            self._find_emptied_folders()

    def _judge(self, part: Part, group: Dict[str, Recogniser]) -> None:
        if part.needs_purge and not self._purge:
            self.staying.update(dict.fromkeys(group, UNTIL_PURGE))
            return
        reasons = {path: self._why_it_stays(path, group) for path in group}
        kept = [path for path in group if reasons[path]]
        if kept:
            for path in group:
                self.staying[path] = reasons[path] or f"it belongs with {kept[0]}"
            return
        self.files += group
        if part.afterwards and part.afterwards not in self.afterwards:
            self.afterwards.append(part.afterwards)

    def _why_it_stays(self, path: str, group: Dict[str, Recogniser]) -> Optional[str]:
        is_ours = group[path]
        if is_ours and os.path.islink(path):
            return "someone has put a link in its place"
        if is_ours and not is_ours(read(path) or ""):
            return "it is not as we write it, so someone else has written or edited it"
        if re.search(kept_after_purge.REPLACED_KEY, path):
            return kept_after_purge.WHY_A_REPLACED_KEY_STAYS
        if path == filesystem.ROOT + fabric.SOCKET_FOLDER and _has_fabric_socket(path):
            return f"it makes the folder of the socket that {fabric.config_path()} names"
        return self._who_relies_on(path, group)

    def _who_relies_on(self, path: str, group: Container[str]) -> Optional[str]:
        for user in self._possible_users:
            if user not in group and user not in self.files and _relies_on(user, path):
                return f"{user} relies on it"
        return None

    def _judge_runtime_files(self) -> None:
        for name, digests in sorted(created_files.load().items()):
            path = filesystem.ROOT + name
            # The drop-in of k3s and RKE2 has our name, and so has been judged as a part.
            if path in self.files or path in self.staying or not os.path.lexists(path):
                continue
            reason = runtime_files.why_it_stays(name, digests) or self._who_relies_on(path, ())
            if reason or not self._purge:
                self.staying[path] = reason or UNTIL_PURGE
                continue
            self.files.append(path)
            if runtime_files.AFTERWARDS not in self.afterwards:
                self.afterwards.append(runtime_files.AFTERWARDS)

    def _judge_the_rest(self) -> None:
        """Judge whatever else has our name, in the folders of our files."""
        globs = [pattern for part in our_files.PARTS for pattern in part.files]
        globs = [pattern for pattern in globs if not pattern.endswith("/**")]
        folders = sorted({os.path.dirname(pattern) for pattern in globs})
        scratch = find(*(f"{folder}/{_SCRATCH}" for folder in folders))
        self.files += [path for path in dict.fromkeys(scratch) if path not in self.files]
        strangers = [f"{folder}/*provisioner*" for folder in folders if folder != "/run"]
        for path in find(*strangers, f"{our_files.DKMS_FOLDER}/*", f"{our_files.LOG_FOLDER}/*"):
            if path not in self.files and not _is_folder(path):
                self.staying.setdefault(path, NOT_KNOWN)

    def _find_emptied_folders(self) -> None:
        own = set(find(*our_files.FOLDERS))
        candidates = filter(_is_folder, own.union(find(*our_files.SHARED_FOLDERS)))
        going = set(self.files)
        for folder in sorted(candidates, reverse=True):
            inside = {os.path.join(folder, name) for name in os.listdir(folder)}
            if inside <= going and (folder in own or (inside and not _has_package(folder))):
                self.folders.append(folder)
                going.add(folder)


def search_files(purge: bool) -> FileSearch:
    search = FileSearch(purge)
    search.run()
    return search


def find(*patterns: str) -> List[str]:
    """Return the paths that match. A last `/**` finds a folder and all in it, through no link."""
    found = []
    for pattern in patterns:
        if not pattern.endswith("/**"):
            found += sorted(glob.glob(filesystem.ROOT + pattern))
            continue
        for top in filter(_is_folder, find(os.path.dirname(pattern))):
            found.append(top)
            for parent, folders, files in os.walk(top):
                found += [os.path.join(parent, name) for name in sorted(folders + files)]
    return found


def files_kept_after_purge() -> Dict[str, str]:
    """Return others' files that we may have written to, each with the reason that it stays."""
    return {
        path: reason
        for pattern, (word, reason) in kept_after_purge.FILES.items()
        for path in find(pattern)
        if not word or (os.path.isfile(path) and word in (read(path) or ""))
    }


def _groups(part: Part) -> Iterator[Dict[str, Recogniser]]:
    found = {
        path: recogniser
        for pattern, recogniser in part.files.items()
        for path in find(pattern)
        if not _is_folder(path)
    }
    if part.is_each_alone:
        yield from ({path: recogniser} for path, recogniser in found.items())
    elif found:
        yield found


def _relies_on(user: str, path: str) -> bool:
    """Return whether the file `user` names the path or, for a unit, cannot start without it."""
    patterns = [re.escape(path[len(filesystem.ROOT) :]) + r"(?![\w.-])"]
    if path.endswith(".service"):
        patterns.append("^(Requires|Requisite|BindsTo)=.*" + re.escape(os.path.basename(path)))
    return any(re.search("|".join(patterns), line) for line in active_lines(user))


def _has_fabric_socket(tmpfiles: str) -> bool:
    socket = fabric.settings(read(filesystem.ROOT + fabric.config_path()) or "").get(
        fabric.SOCKET, ""
    )
    return f"d {os.path.dirname(socket)}" in active_lines(tmpfiles)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _has_package(path: str) -> bool:
    return bool(package_manager().owner(path))
