"""Rules across the settings of a check, which may come from several layers."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node
from provisioner.components.site.settings import MAX_CHECKS, enabled


def broken(node: Node) -> BrokenRules:
    checks = enabled(node.checks)
    if len(checks) > MAX_CHECKS:
        yield "checks", f"has more than {MAX_CHECKS} checks, which all run in every probe"
    for name, check in checks.items():
        setting = f"checks.{name}"
        if not check.command:
            yield f"{setting}.command", "is required, such as [mountpoint, -q, /scratch]"
        if check.role and not check.disruption:
            yield (
                f"{setting}.disruption",
                "is required with a role, since only you know what it disturbs: say safe, restart "
                "or reboot",
            )
        # A nearer layer's `role: null` takes the role away, and leaves the rest unused.
        if "role" not in check.model_fields_set:
            for unused in sorted(check.model_fields_set & {"vars", "disruption", "role_timeout"}):
                yield f"{setting}.{unused}", "is for a role, and this check names none"
