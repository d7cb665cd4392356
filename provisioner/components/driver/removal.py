"""Drivers that must not be on the host: a runfile's, or any where another owns the GPUs."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest, Refusal
from provisioner.packaging import catalog
from provisioner.packaging.questions import Transaction


def refuse_runfile(facts: Facts) -> None:
    driver = facts.driver
    packaged = any(catalog.in_lockstep(*item) for item in facts.packages.installed.items())
    if driver.has_uninstaller or (driver.library and not packaged):
        observed = driver.library or "unknown"
        summary = (
            f"driver {observed} came from a runfile or by hand, not from packages, and is left "
            "alone: remove it with nvidia-uninstall, then apply again"
        )
        raise Refusal("driver.runfile", summary, observed, "a packaged driver")


def no_host_driver(facts: Facts, reason: str) -> Iterator[Finding | Later]:
    refuse_runfile(facts)
    # The container's own module is loaded without any package, and is not drift.
    parts = {n: v for n, v in facts.packages.installed.items() if catalog.is_driver_part(n, v)}
    # Desktop programs link to this library, with or without a driver.
    parts = {n: v for n, v in parts.items() if not n.startswith("libxnvctrl")}
    if any(catalog.in_lockstep(n, v) or catalog.PREBUILT.fullmatch(n) for n, v in parts.items()):
        summary = f"a driver is installed on the host, {reason}"
        request = PackageRequest(Transaction(remove=tuple(sorted(parts))))
        yield Finding(
            "driver.on_host",
            summary,
            facts.driver.library or min(parts),
            "none",
            package_request=request,
        )
        if facts.driver.loaded:
            yield Later(
                "reboot to unload the host's driver",
                Disruption.REBOOT,
                mends=("driver.still_loaded",),
            )
