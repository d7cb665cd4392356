"""Registration with Red Hat."""

import glob
import os
import re
from typing import Optional

from provisioner.remote.network import Network
from provisioner.remote.shell import Reply, read, run

PROGRAM = "/usr/sbin/subscription-manager"


def collect(ask_server: bool = False, network: Optional[Reply] = None) -> Reply:
    if not os.path.exists(PROGRAM):
        return {}
    switches = re.findall(r"(?m)^\s*manage_repos\s*[=:]\s*(\S+)", read("/etc/rhsm/rhsm.conf") or "")
    result: Reply = {
        "registered": os.path.exists("/etc/pki/consumer/cert.pem"),
        "manage_repos": switches[-1:] != ["0"],
        "entitled": bool(glob.glob("/etc/pki/entitlement/*.pem")),
    }
    if result["registered"] and ask_server:
        link = Network(network or {})
        identity = run([PROGRAM, "identity"], 60, link.environment())
        organisation = re.search(r"(?m)^org ID: *(.*)", identity.out)
        result["organisation"] = organisation.group(1).strip() if organisation else None
        result["error"] = link.scrub(identity.tail(2)) if identity.rc else ""
        result["release"] = (
            "" if identity.rc else run([PROGRAM, "release", "--show"], 60, link.environment()).out
        )
    return result


SECTIONS = {"subscription": collect}
