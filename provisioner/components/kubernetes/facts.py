"""What the cluster says about one node."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Membership:
    error: str = ""  # why the cluster could not be read
    # What must happen before the node may refuse GPU requests by environment.
    obstacle: str = ""
