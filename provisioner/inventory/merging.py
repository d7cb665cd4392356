"""Merges `defaults`, the groups and each node's own settings into nodes."""

from dataclasses import replace
from typing import Any

from provisioner.components.imex import domains
from provisioner.components.imex.rules import across_members
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node, Settings
from provisioner.components.slurm import rules as slurm_rules
from provisioner.inventory import messages, names, rules
from provisioner.inventory.errors import Location
from provisioner.inventory.layers import EVERY_SETTING, Layer, overlay, place_to_blame
from provisioner.inventory.model import merged_rollout
from provisioner.inventory.rollout import GroupRollout, Rollout
from provisioner.inventory.validation import Validator

_FLEET_ONLY = set(Rollout.model_fields).difference(GroupRollout.model_fields)


class NodeMerger:
    """Each layer is validated once, where it is written, however many nodes take it."""

    def __init__(self, validator: Validator, cluster: Cluster | None, rollout: Rollout) -> None:
        self.group_rollouts: dict[str, GroupRollout] = {}
        self._rollout = rollout
        self._validator = validator
        self._cluster = cluster
        self._is_openshift = cluster is not None and cluster.platform == "openshift"
        self._defaults = self._layer(validator.root.get("defaults"), ("defaults",))
        self._groups = {
            name: self._group_layer(name, body) for name, body in self._entries("groups").items()
        }
        self._own_layers = self._own_layers_by_node()

    def nodes(self) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        # The members of a range have the same layers, so they are merged and judged only once.
        merged: dict[tuple[Location, ...], Node] = {}
        for name, own in self._own_layers.items():
            places = tuple(layer.location for layer in own)
            if places not in merged:
                merged[places] = self._merge(name)
            unnamed = merged[places]
            address = unnamed.address or name
            nodes[name] = unnamed.model_copy(update={"name": name, "address": address})
        self._refuse_shared_machines(nodes)
        self._refuse_shared_bmcs(nodes)
        # A setting that was left out for an error would make a domain's rules misjudge the rest.
        if not self._validator.problems:
            for name, setting, message in across_members(nodes.values()):
                self._complain_of(name, setting, message)
            for name, setting, message in slurm_rules.across_nodes(nodes.values()):
                self._complain_of(name, setting, message)
        return nodes | domains.with_node_lists(nodes.values())

    def layers_of(self, name: str) -> list[Layer]:
        groups = [self._groups[group] for group in self._groups_of(name)]
        return [self._defaults, *groups, *self._own_layers[name]]

    def origin(self, name: str, path: tuple[str, ...]) -> Location | None:
        """Where a node gets a setting from. It is None if the setting is at its default."""
        for layer in reversed(self.layers_of(name)):
            if layer.written_depth(path) == len(path):
                return (*layer.location, *path)
        return None

    def _entries(self, heading: str) -> dict[str, Any]:
        body = self._validator.root.get(heading)
        if body is not None and not isinstance(body, dict):
            self._validator.complain((heading,), "must be a mapping from names to settings")
            return {}
        if heading == "nodes" and not body and not self._is_openshift:
            self._validator.complain((heading,), "lists no node: add at least one")
        return body or {}

    def _layer(self, body: Any, location: Location) -> Layer:
        if isinstance(body, dict) and "rollout" in body:
            self._validator.complain(
                (*location, "rollout"), "belongs at the top level, or in a group"
            )
            body = _without(body, "rollout")
        settings, rejected = self._validator.validate(Settings, body, location)
        return Layer(location, settings, rejected)

    def _group_layer(self, name: str, body: Any) -> Layer:
        location = ("groups", name)
        if not isinstance(body, dict) or "rollout" not in body:
            return self._layer(body, location)
        stated, place = body["rollout"], (*location, "rollout")
        for key in sorted(_FLEET_ONLY.intersection(stated)) if isinstance(stated, dict) else ():
            self._validator.complain(
                (*place, key), "is for the whole fleet: set it at the top level"
            )
            stated = _without(stated, key)
        self.group_rollouts[name] = self._validator.validate(GroupRollout, stated, place).section
        return self._layer(_without(body, "rollout"), location)

    def _node_layer(self, pattern: str, body: Any) -> Layer:
        location = ("nodes", pattern)
        if not isinstance(body, dict) or "group" not in body:
            return self._layer(body, location)
        layer = self._layer(_without(body, "group"), location)
        named = body["group"] if isinstance(body["group"], list) else [body["group"]]
        groups = []
        for name in named:
            if isinstance(name, str) and name in self._groups:
                groups.append(name)
                continue
            message = "names a group that is not defined"
            if isinstance(name, str):
                message += messages.suggestion(name, self._groups)
            self._validator.complain((*location, "group"), message)
            # The group that was meant may give any setting, so no rule can be judged.
            layer = replace(layer, rejected=frozenset({EVERY_SETTING}))
        return replace(layer, groups=tuple(groups))

    def _own_layers_by_node(self) -> dict[str, list[Layer]]:
        """Each node's own layers: that of its range, then that of its name."""
        layers: dict[str, list[Layer]] = {}
        range_of: dict[str, str] = {}
        for pattern, body in self._entries("nodes").items():
            layer = self._node_layer(pattern, body)
            try:
                for name in names.expand(pattern):
                    names.check(name)
                    if name == pattern:
                        layers.setdefault(name, []).append(layer)
                    elif range_of.setdefault(name, pattern) == pattern:
                        layers.setdefault(name, []).insert(0, layer)
                    else:
                        raise ValueError(f"{name} is already in the range {range_of[name]}")
            except ValueError as error:
                self._validator.complain(layer.location, str(error))
            if len(layers) > names.MAX_NODES:
                self._validator.complain(layer.location, f"makes more than {names.MAX_NODES} nodes")
                break
        return layers

    def _groups_of(self, name: str) -> tuple[str, ...]:
        for layer in reversed(self._own_layers[name]):
            if layer.groups is not None:
                return layer.groups
        return ()

    def _merge(self, name: str) -> Node:
        """The node's settings, still without its name. Broken rules are reported."""
        layers = self.layers_of(name)
        groups = self._groups_of(name)
        hooks = merged_rollout(self._rollout, self.group_rollouts, groups).hooks
        node = Node(
            name="", group=groups, cluster=self._cluster, has_before_hook=bool(hooks.before)
        )
        for layer in layers:
            node = overlay(node, layer.settings)
        if self._is_openshift and "managed" not in node.model_fields_set:
            node = node.model_copy(update={"managed": False})
        node = node.with_owner_defaults()
        for setting, message in rules.broken(node):
            if location := place_to_blame(layers, setting):
                self._validator.complain(location, message)
        return node

    def _refuse_shared_machines(self, nodes: dict[str, Node]) -> None:
        first_at: dict[tuple[object, ...], str] = {}
        for name, node in nodes.items():
            address = (node.address or name).lower()
            route = (address, node.ssh.port or 22, node.ssh.bastion, node.execution_node.name)
            first = first_at.setdefault(route, name)
            if first != name:
                self._complain_of(name, "address", f"is the same machine as {first}: list it once")

    def _refuse_shared_bmcs(self, nodes: dict[str, Node]) -> None:
        first_at: dict[tuple[str, int], str] = {}
        for name, node in nodes.items():
            ipmi = node.secure_boot.console.ipmi
            if not ipmi.address:
                continue
            first = first_at.setdefault((ipmi.address.lower(), ipmi.port), name)
            if first != name:
                message = f"is also the BMC of {first}: give each node its own"
                self._complain_of(name, "secure_boot.console.ipmi.address", message)

    def _complain_of(self, name: str, setting: str, message: str) -> None:
        nearest = self._own_layers[name][-1]
        self._validator.complain((*nearest.location, *setting.split(".")), message)


def _without(body: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in body.items() if name != key}
