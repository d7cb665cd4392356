"""The node's registration with Red Hat."""

import re
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class SubscriptionFacts:
    registered: bool
    manage_repos: bool
    entitled: bool
    organisation: str | None
    release: str | None
    error: str


def parse_subscription(reply: Raw) -> SubscriptionFacts | None:
    """None on a node without subscription-manager."""
    raw = reply["subscription"]
    if not raw:
        return None
    release = re.search(r"Release: *(\S+)", raw.get("release", ""))
    return SubscriptionFacts(
        registered=raw["registered"],
        manage_repos=raw["manage_repos"],
        entitled=raw["entitled"],
        organisation=raw.get("organisation"),
        release=release[1] if release else None,
        error=raw.get("error", ""),
    )
