"""Find out which MIG layout and strategy hold for a Node. `item` is the Node object."""

import yaml

from provisioner.catalog import mig as catalog
from provisioner.cluster.client.fields import labels_of
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.components.kubernetes.mig_entry import MigEntry
from provisioner.components.kubernetes.partitioning import (
    DISABLED,
    Layout,
    custom_layout,
    stock_layout,
)
from provisioner.components.node import Node

LABEL = "nvidia.com/mig.config"
STATE = "nvidia.com/mig.config.state"  # the label in which mig-manager reports
# GPU Feature Discovery writes these. Under `single`, the product ends in -MIG-PROFILE.
PRODUCT = "nvidia.com/gpu.product"
_STRATEGY = "nvidia.com/mig.strategy"
_STOCK_CONFIG_MAP = "default-mig-parted-config"


def labelled_name(item: Document) -> str:
    return labels_of(item).get(LABEL) or DISABLED


def live_strategy(view: View, item: Document) -> str | None:
    """The MIG strategy that the Node's device plugin goes by. None if there is no ClusterPolicy."""
    if not view.live.cluster_policies:
        return None
    # Where the policy has none, the plugin's own configuration decides.
    return _policy_value(view, "mig", "strategy") or labels_of(item).get(_STRATEGY, "none")


def geometries(node: Node, item: Document) -> tuple[catalog.Geometry, ...] | None:
    """Those that the node's GPUs may have, by whichever name of their model says more."""
    product = labels_of(item).get(PRODUCT, "").partition("-MIG-")[0]
    known = [found for found in map(catalog.geometries, (node.gpus.model, product)) if found]
    return min(known, key=len, default=None)


def find(view: View, node: Node, item: Document, name: str) -> Layout | None:
    """The layout of this name, from the inventory, mig-manager's ConfigMap or the stock ones."""
    entries = view.cluster.mig_layouts.get(name)
    if not entries and name != DISABLED:
        entries = _entries_in_config_map(view, name)
    if entries:
        return custom_layout(name, entries)
    return stock_layout(name, geometries(node, item))


def _entries_in_config_map(view: View, name: str) -> tuple[MigEntry, ...]:
    config_map = _policy_value(view, "migManager", "config", "name")
    if not config_map or config_map == _STOCK_CONFIG_MAP:
        return ()
    stored = view.live.get(f"/api/v1/namespaces/{view.cluster.namespace}/configmaps/{config_map}")
    try:
        # An unquoted device id must stay text, as it does in the inventory.
        config = yaml.load(dig(stored, "data", "config.yaml") or "", yaml.BaseLoader)
        return tuple(map(MigEntry.model_validate, config["mig-configs"][name]))
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return ()


def _policy_value(view: View, *path: str) -> str | None:
    policies = view.live.cluster_policies
    value: str | None = dig(policies[0], "spec", *path) if policies else None
    return value
