"""The cluster's side as files, for GitOps. The same inventory gives the same bytes."""

from pathlib import Path
from typing import Any

import yaml

from provisioner.cluster.checks import mke
from provisioner.cluster.desired import images, manifests, values
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.model import Inventory

# It lists what was written, so that a later run removes only that.
_MARKER = ".provisioner-cluster"
_FRAGMENT = "KubeVirt is installed by others: add these gates to its lists, and replace nothing."


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Helm would read `y`, `1e3` and the like as something other than text.
        is_odd = text.lower() in ("y", "n") or text[:1] in tuple("0123456789+-.")
        style = "|" if "\n" in text else '"' if is_odd else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_text(str(text)))
_Dumper.add_representer(str, _Dumper.represent_text)


def dump(document: Any, comment: str = "") -> str:
    text = yaml.dump(document, Dumper=_Dumper, width=1000)
    return f"# {comment}\n{text}" if comment else text


def files(inventory: Inventory, cluster: Cluster) -> dict[str, str]:
    found = {}
    if cluster.platform != "openshift":
        comment = f"For the gpu-operator chart {cluster.operator.version}, in {cluster.namespace}."
        found["values.yaml"] = dump(values.for_operator(inventory, cluster), comment)
        found["images.txt"] = _images(inventory, cluster)
    if cluster.vram_plugin.version:
        found["vram-plugin-values.yaml"] = dump(values.for_vram_plugin(cluster))
    if cluster.platform == "mke":
        header = "# Merge these into MKE's configuration, adding to its lists.\n"
        found["mke.toml"] = header + mke.merged("", cluster.namespace)[0]
    for item in manifests.objects(inventory, cluster):
        # Folders are applied in the order of their files' names.
        first = "00-" * (item["kind"] == "Namespace")
        found[f"manifests/{first}{_name(item)}"] = dump(
            item, _FRAGMENT * (item["kind"] == "KubeVirt")
        )
    for comment, item in manifests.examples(cluster):
        found[f"examples/{_name(item)}"] = dump(item, comment)
    labels = manifests.labels(inventory, cluster)
    nodes = {
        node.node_name: labels[node.name]
        | ({"nvidia.com/mig.config": layout} if (layout := node.kubernetes.mig_layout) else {})
        for node in inventory.nodes.values()
    }
    if nodes := {name: own for name, own in nodes.items() if own}:
        found["node-labels.yaml"] = dump(nodes, "Set a MIG layout only once mig-manager has it.")
    return found


def _name(item: Document) -> str:
    return f"{item['kind'].lower()}-{item['metadata']['name']}.yaml"


def _images(inventory: Inventory, cluster: Cluster) -> str:
    registry, lines = cluster.operator.registry, []
    for image in images.needed(inventory, cluster):
        line = f"{image} {values.mirrored(image, registry)}" if registry else image
        lines.append(line if ":" in image else f"# {line}  (take its tag from the chart)")
    return "".join(line + "\n" for line in lines)


def write(folder: Path, wanted: dict[str, str]) -> None:
    marker = folder / _MARKER
    earlier = set(marker.read_text().splitlines()) if marker.exists() else set()
    if theirs := sorted(name for name in wanted.keys() - earlier if (folder / name).exists()):
        raise FileExistsError(f"{folder / theirs[0]} was not written by this command: move it")
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text("".join(name + "\n" for name in sorted({*wanted, *earlier})))
    for name in earlier - wanted.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    for name, text in wanted.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    marker.write_text("".join(name + "\n" for name in sorted(wanted)))
