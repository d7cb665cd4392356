"""What the cluster says about one node."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Membership:
    joined: bool
