"""The versions of an update are resolved once in a run, so that like nodes end alike."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.updates.likeness import common_versions, likeness
from provisioner.components.updates.wanted import Proposal, Versions
from provisioner.status import Status


class UpdateVersions:
    def __init__(self) -> None:
        self._settled: dict[Hashable, Versions] = {}  # by the nodes' likeness
        self._from_saved_plan: set[str] = set()  # the nodes whose versions are among those

    def settle(self, statuses: Sequence[Status]) -> list[Status]:
        """Hold each node that has a proposal to the versions of its like. Returns those nodes.

        One that comes late, such as after its driver was repaired, gets what the others got.
        """
        members: dict[Hashable, list[Status]] = defaultdict(list)
        proposals: dict[Hashable, list[tuple[Facts, Versions]]] = defaultdict(list)
        for status in statuses:
            self._adopt_saved_versions(status)
            if status.plan.proposal and status.facts and not status.failure:
                key = likeness(status.node, status.facts, status.plan.proposal)
                members[key].append(status)
                proposals[key].append((status.facts, status.plan.proposal.versions))
        for key, alike in members.items():
            proposed = common_versions(proposals[key])
            settled = self._settled.setdefault(key, proposed)
            # A latecomer may have packages that none of the others had to update.
            versions = replace(settled, packages=proposed.packages | settled.packages)
            self._settled[key] = versions
            for status in alike:
                status.settle_update(versions)
        return [status for alike in members.values() for status in alike]

    def _adopt_saved_versions(self, status: Status) -> None:
        """A node whose update a saved plan could only foresee gets what it has for like nodes."""
        node, versions = status.node, status.node.updates.versions
        if node.reviewed and versions and status.facts and node.name not in self._from_saved_plan:
            self._from_saved_plan.add(node.name)
            key = likeness(node, status.facts, Proposal(versions, ()))
            self._settled.setdefault(key, versions)
