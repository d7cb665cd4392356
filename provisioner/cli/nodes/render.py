"""render: write the next pass as a playbook."""

import shlex
from pathlib import Path

from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import (
    OUT,
    surveyed,
    tell,
)
from provisioner.components.boot.fixes import Reboot
from provisioner.engine import export
from provisioner.inventory.errors import Problem
from provisioner.plan.plan import Change
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.status import exit_code


def render(options: Options, folder: Path) -> int:
    with surveyed(options, lambda: export.check_folder(folder)) as session:
        statuses = session.statuses
        permission = NodePermission(session.allowed, options.ignore_busy, session.identity)
        due = {status: _without_reboot(permission.next_pass(status)) for status in statuses}
        fixes = {s.node: [c.fix for c in changes] for s, changes in due.items() if changes}
        try:
            export.write(folder, fixes)
        except OSError as error:
            refuse(options, Problem(0, "--output", str(error)))
        session.report(due.__getitem__, lambda terminal: terminal.rendered(due))
        files = [shlex.quote(str(folder / name)) for name in ("inventory.json", "playbook.yml")]
        say = tell if options.as_json else OUT.out
        say(
            f"\nWrote the next pass. Run it with: ansible-playbook -i {' '.join(files)}\n"
            "It takes no lock, drains no node, does not reboot and does not verify the result."
        )
        # Changes are what `render` is for. Only a node that it could not plan for counts.
        return exit_code(status for status in statuses if status.failure or not status.plan.changes)


def _without_reboot(changes: list[Change]) -> list[Change]:
    return [change for change in changes if not isinstance(change.fix, Reboot)]
