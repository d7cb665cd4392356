"""What slurm.conf and gres.conf say of one node. The rest may hold secrets, and stays there."""

import os
from typing import Dict, List, Optional

from provisioner.components.slurm.probe import syntax
from provisioner.components.slurm.probe.syntax import Line, expand
from provisioner.remote.shell import Reply

# The others, mps and shard, are shares of a GPU.
_ON_GPUS = ("gpu", "mps", "shard")


class NotDescribed(Exception):
    """slurm.conf does not have this node."""


def of_node(path: str, name: Optional[str], host: str) -> Reply:
    """`name` is what slurmd was told to call the node. Without one, it goes by its `host` name."""
    settings = syntax.lines(path)
    nodes = _nodes(settings)
    names = [name] if name else _names_of_host(nodes, host)
    if not names or names[0] not in nodes:
        raise NotDescribed(f"{path} has no node {name or host}")
    gres_conf = os.path.join(os.path.dirname(path), "gres.conf")
    resources = []
    if os.path.exists(gres_conf):
        resources = syntax.lines(gres_conf, syntax.cluster_name(settings))
    own = [line for line in resources if names[0] in expand(line.get("nodename", ""))]
    common = [line for line in resources if "nodename" not in line]
    detection = syntax.value(own, "autodetect") or syntax.value(common, "autodetect")
    return {
        "names": names,
        "gres": nodes[names[0]].get("gres", ""),
        "gres_conf": {
            "autodetect": detection.lower(),
            "lines": [_resource(x) for x in common + own if x.get("name", "").lower() in _ON_GPUS],
            "is_overridden": "config_overrides" in syntax.value(settings, "slurmdparameters"),
        },
    }


def _nodes(settings: List[Line]) -> Dict[str, Line]:
    """Each node's settings, over those that the lines for DEFAULT have given so far."""
    nodes = {}
    defaults: Line = {}
    for line in settings:
        if "nodename" not in line:
            continue
        if line["nodename"].upper() == "DEFAULT":
            defaults.update(line)
            continue
        names = expand(line["nodename"])
        hosts = expand(line.get("nodehostname", "")) or names
        # Several nodes may be on one host.
        hosts = hosts * len(names) if len(hosts) == 1 else hosts
        for name, host in zip(names, hosts):
            nodes[name] = {**defaults, **line, "nodehostname": host}
    return nodes


def _names_of_host(nodes: Dict[str, Line], host: str) -> List[str]:
    """slurmd tries its short name, then the resolver's names for it, and last `localhost`."""
    short = host.partition(".")[0]
    hosts = {name: node["nodehostname"] for name, node in nodes.items()}
    for wanted in (short, host):
        names = [name for name in hosts if hosts[name] == wanted]
        if names:
            return names
    in_a_domain = [name for name in hosts if hosts[name].partition(".")[0] == short]
    if len(in_a_domain) == 1:
        return in_a_domain
    return [name for name in hosts if hosts[name] == "localhost"]


def _resource(line: Line) -> Reply:
    files = expand(line.get("file", ""))
    # These are all one device, such as a MIG instance.
    parts = expand(line.get("multiplefiles", ""))
    return {
        "name": line["name"].lower(),
        "type": line.get("type", ""),
        "devices": [parts] if parts else [[file] for file in files],
        "missing": [file for file in files + parts if not os.path.exists(file)],
    }
