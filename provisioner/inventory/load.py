"""Loads an inventory: reads its file, validates each part, and merges the layers into nodes."""

import gc
import hashlib
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from provisioner.components.kubernetes import cluster_rules
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node, Settings
from provisioner.inventory import document, messages, node_list, rollout_rules
from provisioner.inventory.errors import InventoryError, Location, Problem
from provisioner.inventory.layers import place_to_blame
from provisioner.inventory.merging import NodeMerger
from provisioner.inventory.model import VERSION, Inventory
from provisioner.inventory.rollout import Drift, Rollout
from provisioner.inventory.validation import Validator
from provisioner.inventory.yaml_tree import line_of

_TOP_LEVEL = ("version", "defaults", "groups", "nodes", "rollout", "drift", "cluster")


def load(path: Path) -> Inventory:
    """Raises an `InventoryError` that has all of the file's problems, if there are any."""
    # A large file makes millions of objects, and no cycle for the collector to find.
    gc.disable()
    try:
        return _load(path)
    finally:
        gc.enable()


def _load(path: Path) -> Inventory:
    root, problems = document.read(path)
    if not isinstance(root, dict):
        message = "must be a mapping with at least `nodes`, as in: nodes: {gpu01: {...}}"
        raise InventoryError(*problems, Problem(1, "", message))
    _refuse_other_formats(root)
    if isinstance(root.get("nodes"), list):
        root["nodes"] = node_list.as_mapping(root["nodes"], line_of(root, ("nodes",)), problems)

    validator = Validator(root, path.absolute().parent, problems)
    _check_top_level(validator)
    cluster = validator.top_level(Cluster, "cluster") if "cluster" in root else None
    rollout = validator.top_level(Rollout, "rollout")
    merger = NodeMerger(validator, cluster, rollout)
    nodes = merger.nodes()
    drift = validator.top_level(Drift, "drift")
    warnings = _check_cluster(cluster, nodes, merger, validator) if cluster else ()
    if drift.quarantine and not (cluster or any(node.slurm for node in nodes.values())):
        message = (
            "needs a scheduler that can keep new work off a node: add `cluster` or `slurm`. "
            "rollout.hooks cannot serve, since they do not tell which nodes are out, or who took "
            "them out"
        )
        validator.complain(("drift", "quarantine"), message)
    if validator.problems:
        raise InventoryError(*validator.problems)
    inventory = Inventory(
        nodes=nodes,
        rollout=rollout,
        drift=drift,
        cluster=cluster,
        digest=hashlib.sha256(json.dumps(root, default=str).encode()).hexdigest(),
        line_of=partial(line_of, root),
        origin=merger.origin,
        group_rollouts=merger.group_rollouts,
    )
    if errors := [validator.problem_at(*each) for each in rollout_rules.errors(inventory)]:
        raise InventoryError(*errors)
    of_rollout = [validator.problem_at(*each) for each in rollout_rules.warnings(inventory)]
    return replace(inventory, warnings=(*warnings, *of_rollout))


def _refuse_other_formats(root: dict[str, Any]) -> None:
    has_ansible_group = any(
        isinstance(body, dict) and ("hosts" in body or "children" in body)
        for key, body in root.items()
        if key not in _TOP_LEVEL
    )
    if has_ansible_group or "k0sctl" in str(root.get("apiVersion")):
        kind = "a k0sctl file" if "apiVersion" in root else "an Ansible inventory"
        raise InventoryError(Problem(0, "", messages.needs_import(kind)))


def _check_top_level(validator: Validator) -> None:
    for key in sorted(validator.root.keys() - _TOP_LEVEL):
        if key in Settings.model_fields:
            validator.complain((key,), "is a node setting: move it under defaults")
        else:
            validator.complain((key,), messages.unknown_setting(key, _TOP_LEVEL))
    if validator.root.get("version", str(VERSION)) != str(VERSION):
        validator.complain(("version",), f"must be {VERSION}, the format that this release reads")


def _check_cluster(
    cluster: Cluster, nodes: dict[str, Node], merger: NodeMerger, validator: Validator
) -> tuple[Problem, ...]:
    """Reports the errors against the cluster's rules, and returns the warnings."""
    # A cluster setting that was left out for an error would make the rules misjudge the rest.
    if any(problem.path.startswith("cluster") for problem in validator.problems):
        return ()
    warnings = set()
    for rule in cluster_rules.broken(cluster, list(nodes.values())):
        location: Location | None
        if rule.node:
            location = place_to_blame(merger.layers_of(rule.node.name), rule.setting)
        else:
            location = ("cluster", *rule.setting.split("."))
        if location is None:
            continue
        if rule.is_warning:
            warnings.add(validator.problem_at(location, rule.message))
        else:
            validator.complain(location, rule.message)
    return tuple(sorted(warnings))
