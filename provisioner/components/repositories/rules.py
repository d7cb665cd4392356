"""Rules across the settings of mirrors and of the proxy."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node
from provisioner.packaging import distributions


def broken(node: Node) -> BrokenRules:
    yield from _mirrors(node)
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


def _proxy(node: Node) -> BrokenRules:
    proxy = node.proxy
    if (proxy.username or proxy.no_proxy) and not proxy.url:
        yield "proxy.url", "is required with the other proxy settings"
    if proxy.password and not proxy.username:
        yield "proxy.username", "is required with proxy.password"
