"""Why an update, or a part of it, is not made."""

from collections.abc import Iterator, Mapping

from provisioner.model.finding import Finding, Refusal


def kept(what: str, reason: str) -> Finding:
    """Someone has decided so, and the user is only told."""
    return Finding("updates.kept", f"{what} is not updated: {reason}", what, severity="warning")


def unavailable(what: str, reason: str) -> Finding:
    """The rest of the update goes ahead, but the node does not count as up to date."""
    return Finding("updates.unavailable", f"{what} cannot be updated: {reason}", what, "updated")


def gone(what: str, evidence: str = "") -> Refusal:
    summary = (
        f"this run takes like nodes to {what}, which this node cannot get now: if the mirror has "
        f"moved on, run the update again\n{evidence}"
    )
    return Refusal("updates.gone", summary.strip(), "not on offer", what)


def gone_packages(versions: Mapping[str, str], evidence: str = "") -> Refusal:
    named = [f"{name} {version}" for name, version in sorted(versions.items())]
    more = f" and {len(named) - 4} more" if len(named) > 4 else ""
    return gone(", ".join(named[:4]) + more, evidence)


def unread_repositories(complaints: str) -> Iterator[Finding]:
    """Where a repository is silent, to find nothing newer does not show that there is nothing."""
    # apt also warns of harmless things, such as a key in its old keyring.
    failures = [
        line
        for line in complaints.splitlines()
        if not line.startswith("W: ") or line.startswith("W: Failed to fetch")
    ]
    if failures:
        summary = "\n".join(["updates may be missed, since a repository failed:", *failures])
        yield Finding("updates.unknown", summary, "not read", "every repository read")
