"""A fake machine's results of the site's checks, and what the site's roles do to them."""

from provisioner.components.site import actions
from provisioner.remote import lease


class Site:
    def __init__(self, machine):
        self._machine = machine
        self.commands = {}  # by the check's name
        self.failing = set()
        self.effects = {}  # by the check's name. Without one, its role mends it at once.
        self.mended_by_boot = set()
        self.broken_by_boot = set()
        self.roles_run = []
        self._awaiting_reboot = {}

    def run_role(self, fix):
        name, machine = fix.check_name, self._machine
        token = machine.run(lease.current)["token"]
        machine.run(actions.begin, run=token, seconds=fix.seconds, check=False)
        self.roles_run.append(name)
        self.effects.get(name, lambda: self.failing.discard(name))()
        needs_reboot = fix.may_need_reboot and name in self.failing
        self._awaiting_reboot[name] = fix.digest if needs_reboot else None

    def boot(self):
        self.failing = (self.failing - self.mended_by_boot) | self.broken_by_boot
        self._awaiting_reboot = {}

    def section(self):
        results = {
            name: {
                "command": list(command),
                "rc": int(name in self.failing),
                "trouble": "",
                "output": [],
                "awaits_reboot": self._awaiting_reboot.get(name),
            }
            for name, command in self.commands.items()
        }
        return {"checks": results, "python": [3, 12]}
