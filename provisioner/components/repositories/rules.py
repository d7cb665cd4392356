"""Rules across the settings of mirrors and of the proxy."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node
from provisioner.components.subscription.settings import Rhel
from provisioner.packaging import distributions


def broken(node: Node) -> BrokenRules:
    yield from _mirrors(node)
    yield from _of_other_systems(node)
    yield from _proxy(node)


def _mirrors(node: Node) -> BrokenRules:
    mirrors = node.repositories
    # Without a key of its own, each of these takes the key from under its URL.
    for name, mirror in (
        ("cuda", mirrors.cuda),
        ("toolkit", mirrors.toolkit),
        ("epel", mirrors.epel),
    ):
        if mirror.url and not mirror.url.startswith("https:") and not mirror.key:
            yield (
                f"repositories.{name}.key",
                f"is required when repositories.{name}.url is not https, since the key could "
                "not be trusted if it came from there",
            )
    if mirrors.distro.key and not mirrors.distro.url:
        yield "repositories.distro.url", "is required with repositories.distro.key"
    distribution = distributions.find(node.os or "")
    if mirrors.distro.url and distribution and distribution.manager != "apt":
        yield "repositories.distro.url", f"is for Ubuntu and Debian, but os is {node.os}"


def _of_other_systems(node: Node) -> BrokenRules:
    """Mirrors are not among these, since a mixed fleet names them all in its defaults."""
    distribution = distributions.find(node.os or "")
    if not distribution:
        return
    is_strict = distribution.refuses_others_settings
    own_vault = distribution.vault_name if distribution.vault_url else ""
    for setting, system, is_misplaced in (
        ("rhel", "RHEL", is_strict and node.rhel != Rhel()),
        (
            "rocky.vault",
            "Rocky",
            is_strict and node.rocky.vault != "auto" and own_vault != "rocky_vault",
        ),
        (
            "almalinux.vault",
            "AlmaLinux",
            node.almalinux.vault != "auto" and own_vault != "almalinux_vault",
        ),
    ):
        if is_misplaced:
            yield setting, f"is for {system}, but os is {node.os}: set it on those nodes only"


def _proxy(node: Node) -> BrokenRules:
    proxy = node.proxy
    if (proxy.username or proxy.no_proxy) and not proxy.url:
        yield "proxy.url", "is required with the other proxy settings"
    if proxy.password and not proxy.username:
        yield "proxy.username", "is required with proxy.password"
