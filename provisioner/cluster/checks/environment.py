"""Whether a node can refuse GPU requests by environment without starving what runs on it."""

from provisioner.catalog import operator
from provisioner.cluster.client.fields import name_of, variable
from provisioner.cluster.client.live import Live
from provisioner.cluster.merge import Document, dig
from provisioner.packaging.versions import numbers

PLUGIN = "nvidia-device-plugin-daemonset"


def by_environment(workload: Document) -> bool:
    """For a device plugin's pod or DaemonSet. With no strategy, it uses the environment."""
    return (variable(workload, "DEVICE_LIST_STRATEGY") or "envvar") == "envvar"


def obstacle(live: Live, node: str) -> str:
    """What must happen first, if anything."""
    pods, own = live.gpu_pods.get(node, []), live.operand(PLUGIN, node)
    plugins = [p for p in live.items("/apis/apps/v1/daemonsets") if _is_plugin(p)] + [own]
    cause = ""
    if old := next((p for p in plugins if p and by_environment(p)), None):
        cause = f"the device plugin {name_of(old)} passes GPUs by environment: run `cluster apply`"
    elif _old_vram_plugin(live):
        cause = "the VRAM plugin passes GPUs by environment: upgrade it to 1.3.4 or later"
    else:
        # Which plugin served a pod is not recorded, so any that is older than this one counts.
        since = dig(own, "metadata", "creationTimestamp") or ""
        pods = [pod for pod in pods if pod["metadata"]["creationTimestamp"] < since]
    names = ", ".join(sorted(map(name_of, pods)))
    redeploy = f"redeploy these pods, which may have their GPUs by environment: {names}" * bool(
        pods
    )
    return "; then ".join(filter(None, [cause, redeploy]))


def _is_plugin(daemon_set: Document) -> bool:
    name = daemon_set["metadata"]["name"]
    return "nvidia-device-plugin" in name and not any(x in name for x in ("mps-", "discovery"))


def _old_vram_plugin(live: Live) -> bool:
    for daemon_set in live.items("/apis/apps/v1/daemonsets"):
        if daemon_set["metadata"]["name"] == operator.VRAM_NAMESPACE:
            image = dig(daemon_set, "spec", "template", "spec", "containers")[0]["image"]
            tag = numbers(image.split("@")[0].rpartition("/")[2].partition(":")[2])
            if tag and tag < operator.FIRST_VRAM_IMAGE_WITH_MOUNTS:
                return True
    return False
