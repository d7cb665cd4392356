"""The packages of DCGM that a node lacks, and the request that brings them."""

from provisioner.components.dcgm import names
from provisioner.components.dcgm.probe import RECORD
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import PackageRequest, Refusal
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.versions import branch


def wanted_variants(node: Node, facts: Facts) -> list[str]:
    """They follow the driver that the node is to have, so both change in one transaction."""
    driver = facts.driver.library or node.driver.version
    if node.driver.owner == "host":
        driver = node.driver.version
    if not driver:
        return []
    return names.variants(branch(driver), (gpu.device for gpu in facts.gpus.pci))


def has_other_dcgm(facts: Facts) -> bool:
    """DCGM 3, or one that came from no package. DCGM 4's packages would replace either."""
    installed = facts.packages.installed
    if any(map(names.PARTS.fullmatch, installed)):
        return False
    return names.VERSION_3 in installed or bool(facts.diagnostics and facts.diagnostics.has_dcgmi)


def has_exporter_outside_systemd(facts: Facts) -> bool:
    """Such as a pod's."""
    exporter = facts.dcgm.exporter if facts.dcgm else None
    if not (facts.dcgm and exporter) or "dcgm-exporter" not in facts.gpus.users.values():
        return False
    return exporter.unit is None or not facts.dcgm.units[exporter.unit].active


def missing(node: Node, facts: Facts) -> list[str]:
    if not (node.dcgm.enabled and facts.dcgm) or has_other_dcgm(facts):
        return []
    wanted = [names.CORE, *wanted_variants(node, facts)]
    exporter = facts.dcgm.exporter
    lacks_exporter = node.dcgm.exporter and exporter and exporter.error and not exporter.unit
    if lacks_exporter and not has_exporter_outside_systemd(facts):
        wanted.append(names.EXPORTER)
    return [name for name in wanted if name not in facts.packages.installed]


def request(node: Node, facts: Facts) -> PackageRequest | None:
    """A DCGM that is there keeps its version, and is only added to."""
    lacking = missing(node, facts)
    if not lacking:
        return None
    offers, sources, trouble = find_offers(node, facts, ("cuda",), names.ANY.pattern, names.GLOBS)
    parts = [name for name in lacking if name != names.EXPORTER]
    version = _common_version(parts, facts.packages.installed.get(names.CORE), offers, trouble)
    prefer = {
        name: version
        for name in offers
        if names.PARTS.fullmatch(name) and version in _versions(name, offers)
    }
    # NVIDIA's own instructions bring it as a recommendation, and we install none of those.
    if names.CORE in parts and names.PROPRIETARY in prefer:
        parts.append(names.PROPRIETARY)
    install = [f"{name}={version}" for name in parts]
    if names.EXPORTER in lacking:
        newest = _common_version([names.EXPORTER], None, offers, trouble)
        install.append(f"{names.EXPORTER}={newest}")
    transaction = Transaction(install=tuple(sorted(install)), prefer=prefer)
    # What DCGM's packages bring along is ours too. A variant or an exporter is never brought.
    dependencies = {name for name in prefer if not names.VARIANT.fullmatch(name)}
    claimed = tuple(sorted({*lacking, *dependencies}))
    is_dispensable = not must_come_with_driver(node, facts)
    return PackageRequest(
        transaction, sources, claims={RECORD: claimed}, is_dispensable=is_dispensable
    )


def must_come_with_driver(node: Node, facts: Facts) -> bool:
    """Without its variant, a node that changes branch could not pass its diagnostics and return."""
    if not (node.health.enabled and node.health.diagnostics and node.driver.owner == "host"):
        return False
    installed, wanted = facts.driver.library, node.driver.version
    lacks_variant = any(map(names.VARIANT.fullmatch, missing(node, facts)))
    return bool(installed and wanted and branch(installed) != branch(wanted) and lacks_variant)


def _versions(name: str, offers: Offers) -> list[str]:
    """The newest first."""
    return [offer.version for offer in offers.get(name, [])]


def _common_version(
    packages: list[str], installed: str | None, offers: Offers, trouble: str
) -> str:
    """The installed version if there is one, and else the newest that has all of the packages."""
    for version in [installed] if installed else _versions(packages[0], offers):
        if all(version in _versions(name, offers) for name in packages):
            return version
    listed = ", ".join(packages)
    summary = f"no repository has {listed}: see repositories.cuda"
    if installed:
        summary = f"no repository has {listed} for the installed DCGM {installed}: upgrade DCGM"
    raise Refusal("dcgm.unavailable", f"{summary}\n{trouble}".strip(), "not on offer", listed)
