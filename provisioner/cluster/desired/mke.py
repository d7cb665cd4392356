"""The settings that the Operator needs in MKE's configuration file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from provisioner.catalog import operator
from provisioner.cluster.client.drivers import CHARTS_DEFAULT
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.desired import values
from provisioner.cluster.desired.arrangement import Arrangement
from provisioner.cluster.merge import dig
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

_OPERANDS = (
    "gpu-feature-discovery",
    "driver",
    "container-toolkit",
    "operator-validator",
    "device-plugin",
    "dcgm-exporter",
    "mig-manager",
)
# These run only where a section of the values turns them on.
_OPTIONAL_OPERANDS = {"dcgm": "dcgm", "nodeStatusExporter": "node-status-exporter"}
_OWN_DEVICE_PLUGIN = "nvidia_device_plugin"
_USER_PRIVILEGES = "priv_attributes_allowed_for_user_accounts"
_USER_ACCOUNTS = "priv_attributes_user_accounts"
_SERVICE_PRIVILEGES = "priv_attributes_allowed_for_service_accounts"
_SERVICE_ACCOUNTS = "priv_attributes_service_accounts"
# Each list of privileges, with the list of the accounts that have them.
_ACCOUNTS_WITH = {_USER_PRIVILEGES: _USER_ACCOUNTS, _SERVICE_PRIVILEGES: _SERVICE_ACCOUNTS}


@dataclass
class MergedConfig:
    text: str = field(default="", repr=False)  # the whole file, which holds secrets
    diff: list[str] = field(default_factory=list)
    stops_device_plugin: bool = False  # MKE's own, which was on
    others_that_gain: list[str] = field(default_factory=list)  # accounts that get more privileges


def service_accounts(
    inventory: Inventory, cluster: Cluster, arranged: Arrangement, systems: Mapping[str, str]
) -> list[str]:
    """Those of the Operator's privileged pods. `systems` has the OS of the Nodes that tell theirs.

    An NVIDIADriver has an account for each OS. It is left out while the OS is not known.
    """
    chart = values.for_operator(inventory, cluster, arranged)
    optional = [name for key, name in _OPTIONAL_OPERANDS.items() if dig(chart, key, "enabled")]
    accounts = [f"nvidia-{name}" for name in (*_OPERANDS, *optional)]
    if not dig(chart, "driver", "nvidiaDriverCRD", "enabled"):
        return accounts
    driver_type = dig(chart, "driver", "nvidiaDriverCRD", "driverType") or "gpu"
    of_drivers = set()
    for node in inventory.serving:
        system = systems.get(node.node_name, node.os)
        suffix = system and operator.driver_suffix(system, cluster.operator.version or "")
        if suffix and node.node_name not in arranged.left_to_others:
            driver = arranged.name_for(node) or CHARTS_DEFAULT
            of_drivers.add(f"nvidia-{driver_type}-driver-{driver}-{suffix}")
    return accounts + sorted(of_drivers)


def _wanted(namespace: str, accounts: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {
        "cluster_config": {
            _OWN_DEVICE_PLUGIN: False,
            _USER_PRIVILEGES: ["hostbindmounts", "privileged", "hostPID"],
            _USER_ACCOUNTS: [f"{namespace}:gpu-operator"],
            _SERVICE_PRIVILEGES: ["hostbindmounts", "privileged", "hostIPC", "hostPID"],
            _SERVICE_ACCOUNTS: [f"{namespace}:{name}" for name in accounts],
        },
        "scheduling_configuration": {"enable_admin_ucp_scheduling": True},
    }


def merged_config(text: str, namespace: str, accounts: Sequence[str]) -> MergedConfig:
    """Put our settings into the file. Its lists are only ever added to."""
    result = MergedConfig()
    try:
        document = tomlkit.parse(text)
        for name, settings in _wanted(namespace, accounts).items():
            table = document.setdefault(name, tomlkit.table())
            for key, value in settings.items():
                if isinstance(value, list):
                    _add_to_list(table, key, value, namespace, result)
                else:
                    _set(table, key, value, result)
    except (TOMLKitError, TypeError, AttributeError):
        raise ClusterError("MKE's configuration is not the TOML that was expected") from None
    result.text = tomlkit.dumps(document)
    return result


def _add_to_list(
    table: Any, key: str, wanted: list[str], namespace: str, result: MergedConfig
) -> None:
    present = list(table.get(key, ()))
    known = {item.lower() for item in present}
    added = [item for item in wanted if item.lower() not in known]
    if not added:
        return
    table[key] = present + added
    result.diff += [f"+ {key}: {item}" for item in added]
    if key in _ACCOUNTS_WITH:
        accounts = table.get(_ACCOUNTS_WITH[key], ())
        result.others_that_gain += [a for a in accounts if not a.startswith(f"{namespace}:")]


def _set(table: Any, key: str, value: bool, result: MergedConfig) -> None:
    if table.get(key) == value:
        return
    sign = "~" if key in table else "+"
    result.diff.append(f"{sign} {key} = {json.dumps(value)}")
    if key == _OWN_DEVICE_PLUGIN and key in table:
        result.stops_device_plugin = True
    table[key] = value
