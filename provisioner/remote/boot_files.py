"""The rules, module settings, enabled units and scripts through which a boot does things."""

import glob
import os
import re
from typing import Iterator, List, Optional, Tuple

from provisioner.remote import modprobe
from provisioner.remote.shell import read_bytes

_MAX_SCRIPT_BYTES = 1 << 16
_OTHER_KEY_OF_A_UNIT = r"(?!ExecStart)[A-Z][a-z]\w*="


def boot_files() -> Iterator[str]:
    """The vendors' own ways come first, so that most nodes read one file."""
    yield from modprobe.files_in_force("udev/rules.d/*nvidia*.rules")
    yield from modprobe.files_in_force("modprobe.d/*.conf")
    yield from modprobe.files_in_force("modules-load.d/*.conf")
    starters = [
        *sorted(glob.glob("/etc/systemd/system/*.wants/*.service")),
        *glob.glob("/etc/udev/rules.d/*.rules"),
        *glob.glob("/etc/cron.d/*"),
        *("/etc/crontab", "/etc/rc.local"),
    ]
    for path in starters:
        yield path
        for program in re.findall(r"/[\w./-]+", "\n".join(active_lines(path))):
            if os.path.isfile(program) and os.access(program, os.X_OK):
                yield program


def active_lines(path: str) -> List[str]:
    data = read_bytes(path, _MAX_SCRIPT_BYTES) if os.path.isfile(path) else b""
    if not data or data.startswith(b"\x7fELF"):
        return []
    lines = [line.strip() for line in data.decode("utf-8", "replace").splitlines()]
    return [line for line in lines if not line.startswith("#")]


def lines_run_at_boot(path: str) -> List[str]:
    """Those of a file's active lines that may be a command which a boot runs."""
    if path.endswith(".service"):
        # A line that goes on from the one before has no key.
        return [line for line in active_lines(path) if not re.match(_OTHER_KEY_OF_A_UNIT, line)]
    # RHEL ships an rc.local that does nothing until someone makes it executable.
    if os.path.basename(path) == "rc.local" and not os.access(path, os.X_OK):
        return []
    return active_lines(path)


def others_commands(our_name: str) -> Iterator[Tuple[str, str]]:
    """Each line that a boot may run, after its file's path. Files with our name are left out."""
    for path in dict.fromkeys(boot_files()):
        if our_name not in path:
            for line in lines_run_at_boot(path):
                yield path, line


def boot_file_with(pattern: str, but: Optional[str] = None) -> Optional[str]:
    """The first rule, enabled unit or boot script that has a line like this.

    Files with `but` in their path are passed over.
    """
    for path in boot_files():
        if but and but in path:
            continue
        if any(re.search(pattern, line) for line in active_lines(path)):
            return path
    return None
