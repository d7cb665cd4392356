"""The setting that describes the extras of a node that was set up by hand."""

from provisioner.components.facts import Facts
from provisioner.packaging import catalog
from provisioner.packaging.package_names import purpose


def settings(facts: Facts) -> dict[str, object]:
    """Video needs no mention, since every driver that we install comes with it."""
    present = set(map(purpose, catalog.followers(facts.packages.installed)))
    has_graphics = present & {"libnvidia-gl", "nvidia-driver-libs"}
    return {"driver.extras": ["graphics"]} if has_graphics and facts.driver.library else {}
