"""Validate each layer of an inventory where it is written, then merge the layers into nodes."""

import gc
import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from provisioner.components.kubernetes import cluster_rules
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node, Settings
from provisioner.inventory import document, messages, names, rules
from provisioner.inventory.errors import InventoryError, Location, Problem, dotted
from provisioner.inventory.layers import Layer, depth, overlay, place_of, without
from provisioner.inventory.model import VERSION, Inventory
from provisioner.inventory.rollout import Drift, Rollout

_TOP_LEVEL = ("version", "defaults", "groups", "nodes", "rollout", "drift", "cluster")
_Model = TypeVar("_Model", bound=BaseModel)


def load(path: Path) -> Inventory:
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
    groups = [
        body for key, body in root.items() if key not in _TOP_LEVEL and isinstance(body, dict)
    ]
    if "k0sctl" in str(root.get("apiVersion")) or any({"hosts", "children"} & {*g} for g in groups):
        kind = "a k0sctl file" if "apiVersion" in root else "an Ansible inventory"
        raise InventoryError(Problem(0, "", document.foreign(kind)))
    if isinstance(root.get("nodes"), list):
        root["nodes"] = _by_name(root["nodes"], document.line_of(root, ("nodes",)), problems)
    loader = _Loader(root, path.absolute().parent, problems)
    nodes, rollout = loader.nodes(), loader.validated(Rollout, root.get("rollout"), ("rollout",))[0]
    drift = loader.validated(Drift, root.get("drift"), ("drift",))[0]
    warnings = loader.judge_cluster(nodes)
    if problems:
        raise InventoryError(*problems)
    digest = hashlib.sha256(json.dumps(root, default=str).encode()).hexdigest()
    line_of = partial(document.line_of, root)
    return Inventory(
        nodes, rollout, digest, loader.cluster, warnings, line_of, drift, loader.origin
    )


def _by_name(items: list[Any], line: int, problems: list[Problem]) -> document.Mapping:
    """From a list of names, of `name: settings` pairs, or of settings with a `name`."""
    nodes = document.Mapping()
    for index, item in enumerate(items):
        name, body = item, None
        if isinstance(item, document.Mapping) and item:
            line = min(item.lines.values())
            if "name" in item:
                name, body = item["name"], document.Mapping()
                body.update({key: value for key, value in item.items() if key != "name"})
                body.lines = item.lines
            elif len(item) == 1 and not item.keys() & {"group", *Settings.model_fields}:
                [(name, body)] = item.items()
        if not isinstance(name, str):
            problems.append(Problem(line, f"nodes[{index}]", "needs a name, as in `name: gpu01`"))
        elif name in nodes:
            problems.append(Problem(line, f"nodes.{name}", "is given twice: keep one"))
        else:
            nodes[str(name)], nodes.lines[name] = body, line
    return nodes


class _Loader:
    def __init__(self, root: dict[str, Any], folder: Path, problems: list[Problem]) -> None:
        self.root, self.folder, self.problems = root, folder, problems
        for key in root.keys() - _TOP_LEVEL:
            if key in Settings.model_fields:
                self.complain((key,), "is a node setting: move it under defaults")
            else:
                self.complain((key,), messages.unknown((key,), _TOP_LEVEL))
        if root.get("version", str(VERSION)) != str(VERSION):
            self.complain(("version",), f"must be {VERSION}, the format that this release reads")
        self.cluster, self.layers = None, dict[str, list[Layer]]()
        if "cluster" in root:
            self.cluster = self.validated(Cluster, root["cluster"], ("cluster",))[0]
        self.defaults = self.layer(root.get("defaults"), ("defaults",))
        self.groups = {
            name: self.layer(body, ("groups", name))
            for name, body in self.section("groups").items()
        }

    def complain(self, location: Location, message: str) -> None:
        line = document.line_of(self.root, location)
        self.problems.append(Problem(line, dotted(location), message))

    def section(self, name: str) -> dict[str, Any]:
        body = self.root.get(name)
        if body is not None and not isinstance(body, dict):
            self.complain((name,), "must be a mapping from names to settings")
        elif (
            not body
            and name == "nodes"
            and not (self.cluster and self.cluster.platform == "openshift")
        ):
            self.complain((name,), "lists no node: add at least one")
        return body if isinstance(body, dict) else {}

    def validated(
        self, model: type[_Model], body: Any, location: Location
    ) -> tuple[_Model, frozenset[str]]:
        """The model without its bad settings, so that the rules can still judge the rest."""
        body = {} if body is None else body
        context = {"folder": self.folder}
        try:
            return model.model_validate(body, context=context), frozenset()
        except ValidationError as failure:
            errors = failure.errors()
        rejected = set()
        for error in errors:
            place = tuple(part for part in error["loc"] if part != "[key]")
            self.complain((*location, *place), messages.explain(error, model))
            body, where = without(body, error["loc"], model)
            rejected.add(dotted(where))
        return model.model_validate(body, context=context), frozenset(rejected)

    def layer(self, body: Any, location: Location, groups: tuple[str, ...] | None = None) -> Layer:
        return Layer(location, *self.validated(Settings, body, location), groups)

    def node_layer(self, key: str, body: Any) -> Layer:
        if not isinstance(body, dict) or "group" not in body:
            return self.layer(body, ("nodes", key))
        given = body["group"] if isinstance(body["group"], list) else [body["group"]]
        known = tuple(name for name in given if isinstance(name, str) and name in self.groups)
        layer = self.layer({k: v for k, v in body.items() if k != "group"}, ("nodes", key), known)
        for name in given:
            if name not in known:
                hint = messages.suggestion(name, self.groups) if isinstance(name, str) else ""
                self.complain(("nodes", key, "group"), f"names a group that is not defined{hint}")
                layer = Layer(layer.location, layer.settings, frozenset({""}), known)
        return layer

    def members(self) -> dict[str, list[Layer]]:
        """Each node's own layers: that of its range, then that of its name."""
        found: dict[str, list[Layer]] = {}
        in_range: dict[str, str] = {}
        for key, body in self.section("nodes").items():
            layer = self.node_layer(key, body)
            try:
                for name in names.expand(key):
                    names.check(name)
                    if name != key and in_range.setdefault(name, key) != key:
                        raise ValueError(f"{name} is already in the range {in_range[name]}")
                    found.setdefault(name, []).insert(name == key, layer)
            except ValueError as error:
                self.complain(("nodes", key), str(error))
            if len(found) > names.MAX_NODES:
                self.complain(("nodes", key), f"makes more than {names.MAX_NODES} nodes")
                break
        return found

    def nodes(self) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        endpoints: dict[object, str] = {}
        merged: dict[tuple[Location, ...], Node] = {}
        for name, own in self.members().items():
            key = tuple(layer.location for layer in own)
            if key not in merged:
                merged[key] = self.resolve(own)
            self.layers[name] = own
            address = merged[key].address or name
            node = nodes[name] = merged[key].model_copy(update={"name": name, "address": address})
            first = endpoints.setdefault(
                (address.lower(), node.ssh.port or 22, node.ssh.bastion, node.execution_node.name),
                name,
            )
            if first != name:
                self.complain(
                    (*key[-1], "address"), f"is the same machine as {first}: list it once"
                )
            ipmi = node.secure_boot.console.ipmi
            bmc = ipmi.address and endpoints.setdefault((ipmi.address.lower(), ipmi.port), name)
            if bmc and bmc != name:
                setting = (*key[-1], "secure_boot", "console", "ipmi", "address")
                self.complain(setting, f"is also the BMC of {bmc}: give each node its own")
        return nodes

    def inherited(self, own: list[Layer]) -> tuple[tuple[str, ...], list[Layer]]:
        groups = next((layer.groups for layer in reversed(own) if layer.groups is not None), ())
        return groups, [self.defaults, *(self.groups[name] for name in groups), *own]

    def resolve(self, own: list[Layer]) -> Node:
        groups, layers = self.inherited(own)
        node = Node(name="", group=groups, cluster=self.cluster)
        for layer in layers:
            node = overlay(node, layer.settings)
        if self.cluster and self.cluster.platform == "openshift":
            node = node.model_copy(
                update={"managed": "managed" in node.model_fields_set and node.managed}
            )
        node = node.with_owner_defaults()
        for setting, message in rules.broken(node):
            if location := place_of(layers, setting):
                self.complain(location, message)
        return node

    def origin(self, name: str, path: tuple[str, ...]) -> Location | None:
        """Where a node has a setting from. None for a default."""
        layers = self.inherited(self.layers[name])[1]
        giving = [layer for layer in layers if depth(layer.settings, path) == len(path)]
        return (*giving[-1].location, *path) if giving else None

    def judge_cluster(self, nodes: dict[str, Node]) -> tuple[Problem, ...]:
        """Complains of the errors, and returns the warnings."""
        # A cluster setting that was left out would make the rules misjudge the rest.
        if not self.cluster or any(problem.path.startswith("cluster") for problem in self.problems):
            return ()
        warnings = set()
        for rule in cluster_rules.broken(self.cluster, list(nodes.values())):
            location: Location | None = ("cluster", *rule.setting.split("."))
            if rule.node:
                location = place_of(self.inherited(self.layers[rule.node.name])[1], rule.setting)
            if location and rule.is_warning:
                line = document.line_of(self.root, location)
                warnings.add(Problem(line, dotted(location), rule.message))
            elif location:
                self.complain(location, rule.message)
        return tuple(sorted(warnings))
