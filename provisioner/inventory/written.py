"""The layers that an inventory's files have: `defaults`, the groups, the ranges and the nodes."""

from dataclasses import replace
from typing import Any

from provisioner.components.node import Settings
from provisioner.inventory import messages, names
from provisioner.inventory.errors import Location
from provisioner.inventory.layers import EVERY_SETTING, Layer, stacked
from provisioner.inventory.rollout import GroupRollout, Rollout
from provisioner.inventory.stack import Stack
from provisioner.inventory.validation import Validator

_FLEET_ONLY = set(Rollout.model_fields).difference(GroupRollout.model_fields)


class WrittenLayers:
    """Each is validated once, where it is written, however many nodes take it.

    Every list is in the order of the files. A node's own has its ranges, and then its name.
    """

    def __init__(self, stack: Stack) -> None:
        validators = stack.validators
        self.defaults = [
            _layer(validator, validator.root.get("defaults"), ("defaults",))
            for validator in validators
        ]
        self.groups: dict[str, list[Layer]] = {}
        self.group_rollouts: dict[str, GroupRollout] = {}
        self.own: dict[str, list[Layer]] = {}
        self._ranges_per_node: dict[str, int] = {}
        for validator in validators:
            for name, body in _entries(validator, "groups").items():
                self.groups.setdefault(name, []).append(self._group_layer(validator, name, body))
        for validator in validators:
            self._add_nodes(validator)

    def _group_layer(self, validator: Validator, name: str, body: Any) -> Layer:
        location = ("groups", name)
        if not isinstance(body, dict) or "rollout" not in body:
            return _layer(validator, body, location)
        stated, place = body["rollout"], (*location, "rollout")
        for key in sorted(_FLEET_ONLY.intersection(stated)) if isinstance(stated, dict) else ():
            validator.complain((*place, key), "is for the whole fleet: set it at the top level")
            stated = _without(stated, key)
        rollout = validator.validate(GroupRollout, stated, place).section
        self.group_rollouts[name] = stacked(self.group_rollouts.get(name), rollout)
        return _layer(validator, _without(body, "rollout"), location)

    def _node_layer(self, validator: Validator, pattern: str, body: Any) -> Layer:
        location = ("nodes", pattern)
        if not isinstance(body, dict) or "group" not in body:
            return _layer(validator, body, location)
        layer = _layer(validator, _without(body, "group"), location)
        named = body["group"] if isinstance(body["group"], list) else [body["group"]]
        groups = []
        for name in named:
            if isinstance(name, str) and name in self.groups:
                groups.append(name)
                continue
            message = "names a group that is not defined"
            if isinstance(name, str):
                message += messages.suggestion(name, self.groups)
            layer.complain("group", message)
            # The group that was meant may give any setting, so no rule can be judged.
            layer = replace(layer, rejected=frozenset({EVERY_SETTING}))
        return replace(layer, groups=tuple(groups))

    def _add_nodes(self, validator: Validator) -> None:
        """Ranges may overlap only across files, whose order says which one wins."""
        range_of: dict[str, str] = {}
        for pattern, body in _entries(validator, "nodes").items():
            layer = self._node_layer(validator, pattern, body)
            try:
                for name in names.expand(pattern):
                    names.check(name)
                    if name == pattern:
                        self.own.setdefault(name, []).append(layer)
                    elif range_of.setdefault(name, pattern) == pattern:
                        earlier_ranges = self._ranges_per_node.get(name, 0)
                        self.own.setdefault(name, []).insert(earlier_ranges, layer)
                        self._ranges_per_node[name] = earlier_ranges + 1
                    else:
                        raise ValueError(f"{name} is already in the range {range_of[name]}")
            except ValueError as error:
                validator.complain(layer.location, str(error))
            if len(self.own) > names.MAX_NODES:
                validator.complain(layer.location, f"makes more than {names.MAX_NODES} nodes")
                break


def _entries(validator: Validator, heading: str) -> dict[str, Any]:
    body = validator.root.get(heading)
    if body is not None and not isinstance(body, dict):
        validator.complain((heading,), "must be a mapping from names to settings")
        return {}
    return body or {}


def _layer(validator: Validator, body: Any, location: Location) -> Layer:
    if isinstance(body, dict) and "rollout" in body:
        validator.complain((*location, "rollout"), "belongs at the top level, or in a group")
        body = _without(body, "rollout")
    settings, rejected = validator.validate(Settings, body, location)
    return Layer(validator, location, settings, rejected)


def _without(body: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in body.items() if name != key}
