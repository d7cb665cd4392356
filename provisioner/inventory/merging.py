"""Merges `defaults`, the groups and each node's own settings into nodes."""

from provisioner.components.imex import domains
from provisioner.components.imex.rules import across_members
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.components.slurm import rules as slurm_rules
from provisioner.inventory import names, rules
from provisioner.inventory.errors import dotted
from provisioner.inventory.layers import Layer, layer_to_blame, overlay
from provisioner.inventory.live.fleet import LiveFleet
from provisioner.inventory.model import merged_rollout
from provisioner.inventory.rollout import Rollout
from provisioner.inventory.stack import Stack
from provisioner.inventory.written import WrittenLayers
from provisioner.inventory.yaml_tree import line_of


class NodeMerger:
    def __init__(self, stack: Stack, cluster: Cluster | None, rollout: Rollout) -> None:
        self._stack = stack
        self._rollout = rollout
        self._cluster = cluster
        self._is_openshift = cluster is not None and cluster.platform == "openshift"
        self._written = WrittenLayers(stack)
        self._own_layers = self._written.own
        self._live: LiveFleet | None = None
        self._inherited: dict[tuple[str, ...], Node] = {}  # by the names of a node's groups
        self.group_rollouts = self._written.group_rollouts
        entries = [file.root.get("nodes") for file in stack.validators]
        is_empty = all(each in (None, {}) for each in entries)
        if is_empty and not (self._is_openshift or stack.has("nodes_from")):
            stack.complain(("nodes",), "lists no node: add at least one")

    def add_hosts(self, live: LiveFleet) -> None:
        """A host's layer lies between its groups' and those that the files have for it."""
        self._live = live
        hosts = {name: [layer] for name, layer in live.layers(self._written.groups).items()}
        for name, own in self._written.own.items():
            hosts.setdefault(name, []).extend(own)
        self._own_layers = hosts

    def nodes(self) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        # The members of a range have the same layers, so they are merged and judged only once.
        merged: dict[tuple[int, ...], Node] = {}
        for name, own in self._own_layers.items():
            layers = tuple(map(id, own))
            if layers not in merged:
                merged[layers] = self._merge(name)
            unnamed = merged[layers]
            address = unnamed.address or name
            nodes[name] = unnamed.model_copy(update={"name": name, "address": address})
        if self._live:
            self._check_against_source(self._live, nodes)
        self._refuse_shared_machines(nodes)
        self._refuse_shared_bmcs(nodes)
        # A setting that was left out for an error would make a domain's rules misjudge the rest.
        if not self._stack.problems:
            for name, setting, message in across_members(nodes.values()):
                self._complain_of(name, setting, message)
            for name, setting, message in slurm_rules.across_nodes(nodes.values()):
                self._complain_of(name, setting, message)
        return nodes | domains.with_node_lists(nodes.values())

    def layers_of(self, name: str) -> list[Layer]:
        return [*self._inherited_layers(self._groups_of(name)), *self._own_layers[name]]

    def _inherited_layers(self, groups: tuple[str, ...]) -> list[Layer]:
        written = self._written.groups
        of_groups = [layer for group in groups for layer in written.get(group, ())]
        return [*self._written.defaults, *of_groups]

    def origin(self, name: str, path: tuple[str, ...]) -> str | None:
        """Where a node gets a setting from, in words. It is None for a default."""
        for layer in reversed(self.layers_of(name)):
            if not layer.writes(path):
                continue
            if self._live and layer.is_from_source:
                return f"nodes_from, {self._live.variable_behind(name, path)}"
            line = line_of(layer.validator.root, (*layer.location, *path))
            if self._stack.is_one_file:
                return f"{dotted(layer.location)}, line {line}"
            return f"{dotted(layer.location)}, {layer.validator.file.path}:{line}"
        return None

    def unused_groups(self, nodes: dict[str, Node]) -> list[str]:
        used = {group for node in nodes.values() for group in node.group}
        return [group for group in self._written.groups if group not in used]

    def _groups_of(self, name: str) -> tuple[str, ...]:
        """The nearest `group` counts. It adds to the groups of a source, and wins over them."""
        of_source: tuple[str, ...] = ()
        written: tuple[str, ...] = ()
        for layer in self._own_layers[name]:
            if layer.is_from_source:
                of_source = layer.groups or ()
            elif layer.groups is not None:
                written = layer.groups
        return (*(group for group in of_source if group not in written), *written)

    def _merge(self, name: str) -> Node:
        """The node's settings, still without its name. Broken rules are reported."""
        groups = self._groups_of(name)
        if groups not in self._inherited:
            self._inherited[groups] = self._merge_inherited(groups)
        node = self._inherited[groups]
        for layer in self._own_layers[name]:
            node = overlay(node, layer.settings)
        if self._is_openshift and "managed" not in node.model_fields_set:
            node = node.model_copy(update={"managed": False})
        node = node.with_owner_defaults()
        for setting, message in rules.broken(node):
            if blamed := layer_to_blame(self.layers_of(name), setting):
                blamed.complain(setting, message)
        return node

    def _merge_inherited(self, groups: tuple[str, ...]) -> Node:
        """What a node in these groups has before its own settings."""
        hooks = merged_rollout(self._rollout, self.group_rollouts, groups).hooks
        node = Node(
            name="",
            group=groups,
            source_only_groups=frozenset(groups).difference(self._written.groups),
            cluster=self._cluster,
            has_before_hook=bool(hooks.before),
        )
        for layer in self._inherited_layers(groups):
            node = overlay(node, layer.settings)
        return node

    def _check_against_source(self, live: LiveFleet, nodes: dict[str, Node]) -> None:
        """An entry that outlives its host must not bring back a machine that has left the fleet."""
        strays: dict[int, list[str]] = {}
        for name, node in nodes.items():
            written = [layer for layer in self.layers_of(name) if not layer.is_from_source]
            if name in live.hosts:
                live.check_connection(node, written)
            elif not (node.out_of_service or any(each.writes(("address",)) for each in written)):
                strays.setdefault(id(written[-1]), []).append(name)
        for members in strays.values():
            entry = self._own_layers[members[0]][-1]
            message = (
                f"nodes_from gives no host {names.compress(members)}: correct or remove the "
                "entry, or give a node that is not in the source its `address`"
            )
            entry.validator.complain(entry.location, message)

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
        self._own_layers[name][-1].complain(setting, message)
