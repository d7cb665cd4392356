"""What the machine is, and which run holds it."""

import re
from dataclasses import dataclass

from provisioner.components.host.journal import Journal, parse_journal
from provisioner.model.reply import Raw


@dataclass(frozen=True)
class Lock:
    token: str
    owner: str
    remaining: int
    working: bool
    process: str = ""


@dataclass(frozen=True)
class HostFacts:
    os: str  # such as ubuntu-24.04 or rhel-9.6
    machine: str
    boot_id: str
    lock: Lock | None
    disrupted: bool  # by a run that did not see the node return to service
    journal: Journal


def parse_host(raw: Raw) -> HostFacts:
    host, state = raw["host"], raw["state"]
    release = dict(re.findall(r"(?m)^(\w+)=[\"']?([^\"'\n]*)", host["os_release"]))
    return HostFacts(
        os=f"{release.get('ID', 'unknown')}-{release.get('VERSION_ID', 'unknown')}",
        machine=host["machine"],
        boot_id=host["boot_id"],
        lock=parse_lock(state["lock"]) if state["lock"] else None,
        disrupted=bool(state["disrupted"]),
        journal=parse_journal(state),
    )


def parse_lock(raw: Raw) -> Lock:
    return Lock(
        raw["token"], raw["owner"], raw["remaining"], raw["working"], raw.get("process", "")
    )
