"""The GPU stack: the packages that are held together."""

from collections.abc import Mapping
from functools import lru_cache

from provisioner.components.facts import Facts
from provisioner.packaging.catalog import followers, gpu_stack


def installed_stack(facts: Facts) -> set[str]:
    return stack_of(facts.packages.installed, {facts.boot.running, facts.boot.next})


def stack_of(installed: Mapping[str, str], kernels: set[str]) -> set[str]:
    return set(_stack_of(tuple(installed.items()), frozenset(kernels)))


# Across a fleet, most nodes have the same packages.
@lru_cache(256)
def _stack_of(installed: tuple[tuple[str, str], ...], kernels: frozenset[str]) -> frozenset[str]:
    versions = dict(installed)
    return frozenset(gpu_stack(versions, kernels) | followers(versions))
