"""The file that `plan -o` writes and `apply --plan` reads. See docs/formats.md."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field, ValidationError

from provisioner.components.node import Node
from provisioner.components.updates.wanted import Updates, Versions
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.finding import Finding
from provisioner.model.reviewed import ReviewedWork, Stored

KIND = "provisioner plan"
VERSION = 1
MAX_BYTES = 128 << 20
_Update = Literal["driver", "kernel", "system"]


class PlanError(Exception):
    """A file cannot be used as a plan."""


class UpdateVersions(Stored):
    """How far `--update` goes on like nodes."""

    driver: str
    kernel: str
    packages: dict[str, str]


class NotUpdated(Stored):
    """The finding on a part of the update that the nodes could not take."""

    id: str
    summary: str


class LikeNodes(Stored):
    names: tuple[str, ...] = Field(min_length=1)
    intent: str
    work: ReviewedWork
    update: UpdateVersions | None
    not_updated: tuple[NotUpdated, ...] = ()


class SavedPlan(Stored):
    kind: str
    version: int
    made: str
    inventory: str
    update: tuple[_Update, ...]
    nodes: tuple[LikeNodes, ...] = Field(min_length=1)

    @cached_property
    def id(self) -> str:
        """By which a node's journal tells this plan's passes from others."""
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @cached_property
    def by_name(self) -> dict[str, LikeNodes]:
        return {name: alike for alike in self.nodes for name in alike.names}

    def as_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=1)}\n".encode()

    def inventory_difference(self, inventory: Inventory) -> str | None:
        """How the inventory differs from the one that the plan was made from, if it does."""
        if gone := [name for name in self.by_name if name not in inventory.nodes]:
            return f"it no longer has {compress(gone)}"
        # A node's intent also has the content of the keys and roles that the inventory names.
        changed = [
            name
            for name, alike in self.by_name.items()
            if inventory.nodes[name].intent != alike.intent
        ]
        if changed:
            return f"{compress(changed)} would get other settings, keys or roles"
        if inventory.digest != self.inventory:
            return f"its digest was {self.inventory[:12]}, and is {inventory.digest[:12]}"
        return None

    def bind(self, node: Node) -> Node:
        """The node, held to what the plan has for it."""
        alike, updates = self.by_name[node.name], Updates.of(self.update)
        if alike.update:
            versions = Versions(**alike.update.model_dump())
            remarks = tuple(Finding(each.id, each.summary) for each in alike.not_updated)
            updates = replace(updates, versions=versions, remarks=remarks)
        return node.model_copy(
            update={"plan_id": self.id, "reviewed": alike.work, "updates": updates}
        )


def from_survey(
    work: Mapping[Node, ReviewedWork], inventory: Inventory, update: Sequence[str], now: datetime
) -> SavedPlan:
    """`work` has each node as the survey has left it, with the versions of its update settled."""
    first_of_kind: dict[str, LikeNodes] = {}
    names: dict[str, list[str]] = defaultdict(list)
    for node, its_work in work.items():
        alone = _alone(node, its_work, inventory.nodes[node.name].intent)
        kind = alone.model_dump_json(exclude={"names"})
        first_of_kind.setdefault(kind, alone)
        names[kind].append(node.name)
    return SavedPlan(
        kind=KIND,
        version=VERSION,
        made=now.strftime("%Y-%m-%dT%H:%M:%SZ"),
        inventory=inventory.digest,
        update=tuple(kind for kind in get_args(_Update) if kind in update),
        nodes=tuple(
            first.model_copy(update={"names": tuple(names[kind])})
            for kind, first in first_of_kind.items()
        ),
    )


def _alone(node: Node, work: ReviewedWork, intent: str) -> LikeNodes:
    versions = node.updates.versions
    return LikeNodes(
        names=(node.name,),
        intent=intent,
        work=work,
        update=UpdateVersions(**vars(versions)) if versions else None,
        # Without the evidence, which is a node's own text and may have a mirror's password.
        not_updated=tuple(
            NotUpdated(id=remark.id, summary=remark.headline)
            for remark in node.updates.remarks
            if remark.severity == "error"
        ),
    )


def load(path: Path) -> SavedPlan:
    try:
        with path.open("rb") as handle:
            data = handle.read(MAX_BYTES + 1)
    except OSError as error:
        raise PlanError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise PlanError(f"{path} is larger than {MAX_BYTES >> 20} MiB")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise PlanError(f"{path} is not a saved plan, or is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise PlanError(f"{path} is not a saved plan: `plan -o FILE` writes one")
    if document.get("version") != VERSION:
        raise PlanError(f"{path} has another format than {VERSION}: upgrade provisioner")
    try:
        return SavedPlan.model_validate_json(json.dumps(document))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise PlanError(f"{path} is damaged at {place}: {first['msg']}") from None
