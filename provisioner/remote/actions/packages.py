"""The one package transaction: release our holds, install what was simulated, hold again."""

import os
import re
from typing import Any, Dict, List

from .. import apt, journal
from ..detach import detached
from ..shell import Failure, Output, Reply, read, run, tail
from . import pins
from .driver import build_log

LOG = "/var/log/provisioner/packages.log"
HOURS = 3600
# No question is asked, and needrestart restarts nothing.
_QUIET = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "NEEDRESTART_SUSPEND": "1",
    "NEEDRESTART_MODE": "l",
}
_KEEP_CONFIG = ("--force-confdef", "--force-confold")


def transact(
    wish: Dict[str, Any], expect: List[str], hold: List[str], network: Dict[str, Any], check: bool
) -> Reply:
    def work() -> Reply:
        with apt.session(network) as manager:
            manager.prefer(wish["prefer"])
            recovered = bool(wish["finish"]) and _recover(strict=not expect)
            pins.patiently(lambda: manager.download("update", timeout=HOURS))
            return {"changed": _install(manager, wish, expect, hold) or recovered}

    if check:
        return {"changed": bool(_outstanding(expect)) or _interrupted()}
    return detached(work)


def _outstanding(expect: List[str]) -> List[str]:
    form = "${db:Status-Status} ${Package}=${Version} ${Package}:${Architecture}=${Version}\n"
    lines = [line.split() for line in run(["dpkg-query", "-W", "-f", form], 60).out.splitlines()]
    present = {
        name
        for x in lines
        if x[0] not in ("not-installed", "config-files", "half-installed")
        for name in x[1:]
    }
    names = {item.split("=")[0] for item in present}
    return [x for x in expect if (x not in present if "=" in x else x[:-1] in names)]


def _interrupted() -> bool:
    return bool(os.listdir("/var/lib/dpkg/updates") or run(["dpkg", "--audit"], 60).out.strip())


def _recover(strict: bool) -> bool:
    """Finish an interrupted transaction. What cannot be finished may be about to be replaced."""
    if not _interrupted():
        return False
    _logged(["dpkg", *_KEEP_CONFIG, "--configure", "--pending"], strict)
    return True


def _install(manager: apt.Apt, wish: Dict[str, Any], expect: List[str], hold: List[str]) -> bool:
    if not _outstanding(expect):
        return False
    ours = journal.load()["holds"]
    try:
        pins.release(ours)
        simulation = manager.simulate(wish)
        if simulation.rc:
            raise Failure("apt cannot solve the transaction:\n" + apt.complaints(simulation))
        unplanned = sorted(set(apt.operations(simulation.out)) - set(expect))
        if unplanned:
            raise Failure(
                "the node or its repositories changed since the plan was made, and apt would also "
                f"do {' '.join(unplanned[:8])}. Nothing was installed: plan again"
            )
        request = ["--assume-yes", *apt.request(wish)]
        # Downloaded apart, so that the packages' scripts never see the proxy's password.
        fetched = pins.patiently(
            lambda: manager.download("--download-only", *request, timeout=HOURS)
        )
        if fetched.rc:
            raise Failure("the packages could not be downloaded:\n" + apt.complaints(fetched))
        for option in _KEEP_CONFIG:
            manager.configure(f'DPkg::Options:: "{option}"; DPkg::Use-Pty "false";')
        _logged(manager.command("apt-get", *request), strict=True)
    finally:
        pins.hold([*ours, *hold])
    return True


def _logged(argv: List[str], strict: bool) -> None:
    def attempt() -> Output:
        os.makedirs(os.path.dirname(LOG), exist_ok=True)
        with open(LOG, "w") as log:
            done = run(argv, 2 * HOURS, _QUIET, log)
        return Output(done.rc, "", (read(LOG) or "") + done.err)

    done = pins.patiently(attempt)
    if done.rc and strict:
        errors = re.findall(r"(?m)^(?:dpkg: (?:error|dependency).*\n .*|E: .*|Error! .*)", done.err)
        said = "\n".join(errors[:6]) or tail(done.err, 8)
        cause = "\n".join(filter(None, [said, build_log(done.err)]))
        raise Failure(f"{argv[0]} failed; its output is in {LOG} on the node:\n{cause}")
