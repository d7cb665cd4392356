"""What happens on a node before and after a site's role."""

import os
from typing import Sequence

from provisioner.components.site.probe import AWAITING_REBOOT, run_check
from provisioner.remote import lease
from provisioner.remote.shell import Reply, put

# The argument that makes Ansible's `reboot` fail in a role that is not to reboot.
REBOOT_REFUSED = "this_role_needs_disruption_reboot"


def begin(run: str, seconds: int, check: bool) -> Reply:
    """The role's tasks know nothing of the lock, so it must last for as long as they may take."""
    if run and not check:
        lease.renew(run, extra=seconds)
    return {"changed": False}


def end(
    name: str, command: Sequence[str], seconds: int, digest: str, may_need_reboot: bool, check: bool
) -> Reply:
    if not check:
        needs_reboot = may_need_reboot and run_check(command, seconds)["rc"] != 0
        put(os.path.join(AWAITING_REBOOT, name), digest.encode() if needs_reboot else None)
    return {"changed": False}
