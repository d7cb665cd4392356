"""Loads an inventory: reads its files, validates each part, and merges the layers into nodes."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from provisioner.components.kubernetes import cluster_rules
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory import files, messages, rollout_rules
from provisioner.inventory.errors import InventoryError, Location, Problem
from provisioner.inventory.layers import layer_to_blame
from provisioner.inventory.live import source
from provisioner.inventory.live.fleet import LiveFleet
from provisioner.inventory.live.settings import NodesFrom
from provisioner.inventory.merging import NodeMerger
from provisioner.inventory.model import VERSION, Inventory
from provisioner.inventory.rollout import Drift, Rollout
from provisioner.inventory.stack import Stack
from provisioner.inventory.validation import Validator
from provisioner.model.garbage import without_garbage_collection

_SOURCE = ("nodes_from", "ansible")


class LiveInventoryError(InventoryError):
    """An inventory with `nodes_from` can break while nobody edits it. `drift` says whom to tell."""

    def __init__(self, drift: Drift, *problems: Problem, source_failed: bool = False) -> None:
        super().__init__(*problems)
        self.drift = drift
        self.source_failed = source_failed  # the files themselves have no error


def load(*paths: Path) -> Inventory:
    """Merge the files and folders, or raise an `InventoryError` with all of their problems."""
    # A large file makes millions of objects, and no cycle for the collector to find.
    with without_garbage_collection():
        stack = Stack(paths)
        drift = stack.top_level(Drift, "drift")
        try:
            return _merged(stack, drift)
        except source.SourceFailure as failure:
            problem = stack.problem_at(_SOURCE, str(failure))
            raise LiveInventoryError(drift, problem, source_failed=True) from None
        except InventoryError as error:
            if stack.has("nodes_from"):
                raise LiveInventoryError(drift, *error.problems) from None
            raise


def _merged(stack: Stack, drift: Drift) -> Inventory:
    for validator in stack.validators:
        _check_top_level(validator)
    cluster = stack.top_level(Cluster, "cluster") if stack.has("cluster") else None
    rollout = stack.top_level(Rollout, "rollout")
    merger = NodeMerger(stack, cluster, rollout)
    live = _live_fleet(stack) if stack.has("nodes_from") else None
    if live:
        merger.add_hosts(live)
    nodes = merger.nodes()
    warnings = _check_cluster(cluster, nodes, merger, stack) if cluster else ()
    if drift.quarantine and not (cluster or any(node.slurm for node in nodes.values())):
        message = (
            "needs a scheduler that can keep new work off a node: add `cluster` or `slurm`. "
            "rollout.hooks cannot serve, since they do not tell which nodes are out, or who took "
            "them out"
        )
        stack.complain(("drift", "quarantine"), message)
    if stack.problems:
        raise InventoryError(*stack.problems)
    inventory = Inventory(
        nodes=nodes,
        rollout=rollout,
        drift=drift,
        cluster=cluster,
        digest=_digest(stack, live, nodes),
        problem_at=stack.problem_at,
        origin=merger.origin,
        group_rollouts=merger.group_rollouts,
        files=tuple(validator.file.path for validator in stack.validators),
        is_live=live is not None,
    )
    if errors := [stack.problem_at(*each) for each in rollout_rules.errors(inventory)]:
        raise InventoryError(*errors)
    of_rollout = [stack.problem_at(*each) for each in rollout_rules.warnings(inventory)]
    unused = merger.unused_groups(nodes)
    of_groups = live.warnings(stack, unused) if live else _misspelt_groups(stack, unused)
    return replace(inventory, warnings=(*stack.warnings, *warnings, *of_rollout, *of_groups))


def _misspelt_groups(stack: Stack, unused: list[str]) -> Iterator[Problem]:
    """Warn of a group that misspells an earlier file's, and so is new and changes nothing."""
    earlier: set[str] = set()
    for validator in stack.validators:
        groups = validator.root.get("groups") or {}
        for name in unused:
            is_new = name in groups and name not in earlier
            if is_new and (close := get_close_matches(name, earlier, n=1)):
                message = f"is a new group, and applies to no node: did you mean {close[0]}?"
                yield validator.problem_at(("groups", name), message)
        earlier.update(groups)


def _check_top_level(validator: Validator) -> None:
    for key in sorted(validator.root.keys() - files.TOP_LEVEL):
        validator.complain((key,), messages.unknown_heading(key, files.TOP_LEVEL))
    if validator.root.get("version", str(VERSION)) != str(VERSION):
        validator.complain(("version",), f"must be {VERSION}, the format that this release reads")


def _live_fleet(stack: Stack) -> LiveFleet:
    """Asks the source, unless the files have errors. Without its hosts no rule can be judged."""
    settings = stack.top_level(NodesFrom, "nodes_from")
    if stack.problems:
        raise InventoryError(*stack.problems)
    if not settings.ansible:
        raise InventoryError(stack.problem_at(_SOURCE, "is required"))
    answer = source.read(settings, settings.ansible)
    return LiveFleet(answer, settings.ansible, stack.validator_for(_SOURCE))


def _digest(stack: Stack, live: LiveFleet | None, nodes: dict[str, Node]) -> str:
    """Return a hash of the content. It has no file's path, so every checkout gives the same."""
    parts: list[Any] = [validator.root for validator in stack.validators]
    if live:
        parts.append(live.taken(nodes))
    # Nodes' journals hold the digests of single files, which therefore keep their form.
    content = parts[0] if len(parts) == 1 else parts
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()


def _check_cluster(
    cluster: Cluster, nodes: dict[str, Node], merger: NodeMerger, stack: Stack
) -> tuple[Problem, ...]:
    """Reports the errors against the cluster's rules, and returns the warnings."""
    # A cluster setting that was left out for an error would make the rules misjudge the rest.
    if any(problem.path.startswith("cluster") for problem in stack.problems):
        return ()
    warnings = set()
    for rule in cluster_rules.broken(cluster, list(nodes.values())):
        path = rule.setting.split(".")
        location: Location
        if not rule.node:
            location = ("cluster", *path)
            validator = stack.validator_for(location)
        elif layer := layer_to_blame(merger.layers_of(rule.node.name), rule.setting):
            location = (*layer.location, *path)
            validator = layer.validator
        else:
            continue
        if rule.is_warning:
            warnings.add(validator.problem_at(location, rule.message))
        else:
            validator.complain(location, rule.message)
    return tuple(sorted(warnings))
