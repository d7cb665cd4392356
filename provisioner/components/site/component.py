"""The site component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.site import assess, packages, rules
from provisioner.components.site.fixes import RunRole
from provisioner.components.site.settings import enabled
from provisioner.model.values import seconds


def _probe_options(node: Node) -> ProbeOptions:
    checks = {
        name: {"command": check.command, "seconds": seconds(check.timeout)}
        for name, check in enabled(node.checks).items()
    }
    return (
        {"site": {"checks": checks, "packages": node.packages}} if checks or node.packages else {}
    )


COMPONENT = Component(
    "site",
    rules=rules.broken,
    assessments=(packages.assess_missing, packages.assess_unwanted, assess.assess),
    fixes=(RunRole,),
    probe_options=_probe_options,
    variables={"checks": "site_checks", "packages": "site_packages"},
    installs_packages=True,
)
