"""The GPU stack: the packages that are held together."""

from collections.abc import Mapping

from provisioner.components.facts import Facts
from provisioner.packaging.catalog import followers, gpu_stack


def installed_stack(facts: Facts) -> set[str]:
    return stack_of(facts.packages.installed, {facts.boot.running, facts.boot.next})


def stack_of(installed: Mapping[str, str], kernels: set[str]) -> set[str]:
    return gpu_stack(installed, kernels) | followers(installed)
