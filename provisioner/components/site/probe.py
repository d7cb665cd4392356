"""Run the site's checks, and see which of its packages are installed."""

import glob
import os
import re
import sys
import threading
from functools import partial
from typing import Any, Dict, List, Optional, Sequence

from provisioner.packaging.node import claims, package_manager
from provisioner.remote import redact
from provisioner.remote.probe import side_by_side
from provisioner.remote.shell import Failure, Reply, read, run, tail

SETTING = "packages"  # under which the journal has those that we installed
# A file here says that a check's role has run, and that a reboot is to finish its work.
AWAITING_REBOOT = "/run/provisioner-checks"
_KEPT_BYTES = 4096
_KEPT_LINES = 5
_LINE_LENGTH = 200
_SLACK_SECONDS = 10


def collect(
    checks: Optional[Dict[str, Dict[str, Any]]] = None, packages: Sequence[str] = ()
) -> Reply:
    section = run_checks(checks) if checks else {}
    ours = claims.of(SETTING)
    if packages or ours:
        installed = {package.name for package in package_manager().installed()}
        section["is_installed"] = {name: name in installed for name in [*packages, *ours]}
        section["our_packages"] = ours
    return section


def run_checks(checks: Dict[str, Dict[str, Any]]) -> Reply:
    sections = {name: partial(_judged, name, **check) for name, check in checks.items()}
    longest = max(check["seconds"] for check in checks.values())
    results = side_by_side(dict(sections), longest + _SLACK_SECONDS)
    for name, result in results.items():
        if result.get("failed"):
            raise Failure(f"the check {name} could not be run: {result['msg']}")
    return {"checks": results, "python": _newest_python()}


def _judged(name: str, command: Sequence[str], seconds: int) -> Reply:
    result = run_check(command, seconds)
    result["awaits_reboot"] = read(os.path.join(AWAITING_REBOOT, name))
    return result


def run_check(command: Sequence[str], seconds: int) -> Reply:
    """Only the end of the output is kept, and a child that keeps the pipe open is not awaited."""
    reading_end, writing_end = os.pipe()
    kept = bytearray()

    def keep_the_end() -> None:
        with open(reading_end, "rb", buffering=0) as pipe:
            for chunk in iter(partial(pipe.read, 1 << 16), b""):
                kept.extend(chunk)
                del kept[:-_KEPT_BYTES]

    reader = threading.Thread(target=keep_the_end, daemon=True)
    reader.start()
    with open(writing_end, "w") as pipe:
        done = run(command, seconds, log=pipe)
    reader.join(0.5)
    lines = _last_lines(bytes(kept)) if done.rc else []
    return {"command": list(command), "rc": done.rc, "trouble": done.err, "output": lines}


def _last_lines(output: bytes) -> List[str]:
    if len(output) == _KEPT_BYTES:
        # The cut may have taken the name of a secret, and left its value.
        output = output.partition(b"\n")[2]
    lines = tail(output.decode("utf-8", "replace"), _KEPT_LINES).splitlines()
    return [redact.log_line(line)[:_LINE_LENGTH] for line in lines]


def _newest_python() -> List[int]:
    """Ansible's modules need a newer Python than the probe does, and look for one by name."""
    names = [*glob.glob("/usr/bin/python3.*"), *glob.glob("/usr/local/bin/python3.*")]
    matches = [re.search(r"/python3\.(\d+)$", name) for name in names]
    return [3, max([sys.version_info[1], *(int(match.group(1)) for match in matches if match)])]


SECTIONS = {"site": collect}
