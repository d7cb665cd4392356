"""A RHEL node's registration, without which only RHUI has packages, and containers have none."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families.dnf import RED_HAT_FILE
from provisioner.components.subscription.fixes import Subscribe
from provisioner.components.subscription.settings import Rhel
from provisioner.model.finding import Finding, Refusal


def is_wanted(node: Node) -> bool:
    """The Operator's driver container needs a registration, even if the inventory names none."""
    return node.rhel != Rhel() or node.driver.owner == "operator"


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if not facts.distribution.has_subscription or not is_wanted(node):
        return
    state = facts.subscription
    rhel = node.rhel
    if state is None:
        summary = "subscription-manager is not installed: install it, then apply again"
        raise Refusal("subscription.unavailable", summary, "absent", "installed")
    if state.error:
        summary = f"Red Hat does not confirm the node's registration: {state.error}"
        yield Finding("subscription.unverified", summary, state.error, blocks=True, unknown=True)
        return
    if rhel.org and state.organisation not in (None, rhel.org):
        summary = (
            f"registered to organisation {state.organisation}, not {rhel.org}: "
            "correct rhel.org, or unregister the node yourself"
        )
        raise Refusal("subscription.conflict", summary, state.organisation or "", rhel.org)

    can_fix = state.registered or rhel.activation_key or rhel.password
    fix = Subscribe(not state.registered, rhel.release or "") if can_fix else None
    has_repositories = any(entry.file == RED_HAT_FILE for entry in facts.packages.sources)
    if RED_HAT_FILE in facts.packages.files and not has_repositories:
        summary = f"{RED_HAT_FILE} lists no repository, so a driver container finds no headers"
        yield Finding("subscription.empty_repo_file", summary, "empty", "repositories", fix=fix)
    if not state.registered:
        advice = "" if fix else ": set rhel.org and rhel.activation_key, or register it yourself"
        summary = f"not registered with Red Hat{advice}"
        yield Finding("subscription.unregistered", summary, "unregistered", "registered", fix=fix)
    elif not (state.manage_repos and state.entitled and RED_HAT_FILE in facts.packages.files):
        summary = "registered, but Red Hat's repositories are not set up on the node"
        yield Finding("subscription.repos_off", summary, "off", "manage_repos=1", fix=fix)
    elif rhel.release and state.release != rhel.release:
        observed = state.release or "none"
        summary = f"the release lock is {observed}, not {rhel.release}"
        yield Finding("subscription.release", summary, observed, rhel.release, fix=fix)
