"""The cluster's side as files, for GitOps. The same inventory gives the same bytes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from provisioner.cluster.desired import arrangement, images, manifests, mke, values
from provisioner.cluster.desired.examples import examples
from provisioner.cluster.desired.labels import node_labels
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

# This file lists what was written, so that a later run removes only that.
_LISTING = ".provisioner-cluster"
_KUBEVIRT_COMMENT = (
    "KubeVirt is installed by others: add these gates to its lists, and replace nothing."
)
# Deleting an NVIDIADriver takes the driver from all its Nodes at once, so GitOps is not to do it.
_NEVER_PRUNED = {
    "argocd.argoproj.io/sync-options": "Prune=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if "\n" in text:
            style = "|"
        elif text.lower() in ("y", "n") or re.match(r"[0-9+.-]", text):
            # Unquoted, Helm would read `y`, `1e3` and the like as something other than text.
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_text(str(text)))
_Dumper.add_representer(str, _Dumper.represent_text)


def _dump(document: Any, comment: str = "") -> str:
    text = yaml.dump(document, Dumper=_Dumper, width=1000)
    return f"# {comment}\n{text}" if comment else text


def files(inventory: Inventory, cluster: Cluster) -> dict[str, str]:
    """The text of each file, by its path within the output folder."""
    found = {}
    if cluster.platform != "openshift":
        comment = f"For the gpu-operator chart {cluster.operator.version}, in {cluster.namespace}."
        found["values.yaml"] = _dump(values.for_operator(inventory, cluster), comment)
        found["images.txt"] = _image_list(inventory, cluster)
    if cluster.vram_plugin.version:
        found["vram-plugin-values.yaml"] = _dump(values.for_vram_plugin(cluster))
    if cluster.platform == "mke":
        header = "# Merge these into MKE's configuration, adding to its lists.\n"
        arranged = arrangement.from_inventory(inventory, cluster)
        accounts = mke.service_accounts(inventory, cluster, arranged, systems={})
        found["mke.toml"] = header + mke.merged_config("", cluster.namespace, accounts).text
    for item in manifests.objects(inventory, cluster):
        # A folder is applied in the order of its files' names, and namespaces must come first.
        prefix = "00-" if item["kind"] == "Namespace" else ""
        comment = _KUBEVIRT_COMMENT if item["kind"] == "KubeVirt" else ""
        if item["kind"] == "NVIDIADriver":
            item["metadata"]["annotations"] = _NEVER_PRUNED
        found[f"manifests/{prefix}{_file_name(item)}"] = _dump(item, comment)
    for comment, item in examples(cluster):
        found[f"examples/{_file_name(item)}"] = _dump(item, comment)
    if labels := _labels_with_layouts(inventory, cluster):
        found["node-labels.yaml"] = _dump(labels, "Set a MIG layout only once mig-manager has it.")
    return found


def _file_name(item: Document) -> str:
    return f"{item['kind'].lower()}-{item['metadata']['name']}.yaml"


def _labels_with_layouts(inventory: Inventory, cluster: Cluster) -> dict[str, dict[str, str]]:
    """By the Node's name, for those that get any label."""
    by_inventory_name = node_labels(inventory, cluster)
    found = {}
    for node in inventory.nodes.values():
        labels = dict(by_inventory_name[node.name])
        if node.kubernetes.mig_layout:
            labels["nvidia.com/mig.config"] = node.kubernetes.mig_layout
        if labels and not node.is_only_under_slurm:
            found[node.node_name] = labels
    return found


def _image_list(inventory: Inventory, cluster: Cluster) -> str:
    registry = cluster.operator.registry
    lines = []
    for image in images.needed(inventory, cluster):
        line = f"{image} {values.mirrored(image, registry)}" if registry else image
        has_tag = ":" in image
        lines.append(line if has_tag else f"# {line}  (take its tag from the chart)")
    return _as_lines(lines)


def _as_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def write(folder: Path, wanted: dict[str, str]) -> None:
    """Write the files, and remove those of an earlier run. No one else's file is touched."""
    listing = folder / _LISTING
    earlier = set()
    if listing.exists():
        earlier = set(listing.read_text(encoding="utf-8", errors="replace").splitlines())
    for name in sorted(wanted.keys() - earlier):
        if (folder / name).exists():
            raise FileExistsError(f"{folder / name} was not written by this command: move it")
    folder.mkdir(parents=True, exist_ok=True)
    # Until the end it lists old and new alike, so that an interrupted run can be repeated.
    listing.write_text(_as_lines(sorted({*wanted, *earlier})), encoding="utf-8")
    for name in earlier - wanted.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    for name, text in wanted.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    listing.write_text(_as_lines(sorted(wanted)), encoding="utf-8")
