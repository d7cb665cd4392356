"""The toolkit's config.toml, and its two settings for how containers may ask for GPUs."""

from collections.abc import Mapping
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.toolkit.probe import CONFIG
from provisioner.model.finding import Finding

MOUNTS = "accept-nvidia-visible-devices-as-volume-mounts"
ENVIRONMENT = "accept-nvidia-visible-devices-envvar-when-unprivileged"
INVALID_CONFIG = Finding(
    "toolkit.config_invalid", f"{CONFIG} is not valid TOML: correct it", "invalid", "TOML"
)


def is_about_to_refuse(node: Node, facts: Facts) -> bool:
    accepts = (facts.toolkit.config or {}).get(ENVIRONMENT, True) is not False
    return node.toolkit.owner == "host" and bool(node.toolkit.refuse_env_requests) and accepts


def setting(config: Mapping[str, Any], key: str, default: Any = None) -> Any:
    """One value of config.toml, by its dotted key."""
    table, _, name = key.rpartition(".")
    section = config.get(table) if table else config
    return section.get(name, default) if isinstance(section, dict) else default
