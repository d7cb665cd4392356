"""The spec of an NVIDIADriver of ours.

The chart passes its values only to an NVIDIADriver of its own, so the same are passed on here. The
chart's defaults are left out wherever the Operator has the same ones.
"""

import posixpath

from provisioner.catalog import operator
from provisioner.cluster.client.drivers import POOL
from provisioner.cluster.desired.arrangement import PoolDriver
from provisioner.cluster.merge import Document, dig, merged
from provisioner.components.kubernetes.cluster_settings import Cluster

_AS_THEY_ARE = (
    "repository",
    "image",
    "imagePullSecrets",
    "imagePullPolicy",
    "usePrecompiled",
    "kernelModuleType",
    "useOpenKernelModules",
    "manager",
    "startupProbe",
    "livenessProbe",
    "readinessProbe",
    "rdma",
    "certConfig",
    "kernelModuleConfig",
    "secretEnv",
    "resources",
    "env",
    "args",
    "hostNetwork",
)
_FROM_DAEMON_SETS = ("annotations", "labels", "tolerations", "priorityClassName")
# These two sections add a container to the driver's pod.
SIDECARS = ("gds", "gdrcopy")
# The chart's defaults. The Operator has the same ones, but only for a section that is absent.
_STARTUP_PROBE = {
    "initialDelaySeconds": 60,
    "periodSeconds": 10,
    "timeoutSeconds": 60,
    "failureThreshold": 120,
}
_UPGRADE_POLICY = {
    "autoUpgrade": True,
    "waitForCompletion": {"timeoutSeconds": 0},
    "gpuPodDeletion": {"force": False, "timeoutSeconds": 300, "deleteEmptyDir": False},
    "drain": {"enable": False, "force": False, "timeoutSeconds": 300, "deleteEmptyDir": False},
}


def spec(cluster: Cluster, chart: Document, named: PoolDriver) -> Document:
    """`chart` has the release's values, apart from those that describe one pool."""
    result = shared_spec(cluster, chart)
    own = named.pool.settings(cluster)
    if "env" in own:
        own["env"] += result.get("env", ())
    result |= own
    result["nodeSelector"] = {POOL: named.name}
    if named.pool.vault:
        result["repoConfig"] = {"name": named.pool.vault_name}
    return result


def shared_spec(cluster: Cluster, chart: Document) -> Document:
    """What all pools have in common."""
    section = chart.get("driver") or {}
    repository, image = posixpath.split(operator.IMAGES["driver"])
    driver_type = dig(section, "nvidiaDriverCRD", "driverType") or "gpu"
    result: Document = {"driverType": driver_type, "repository": repository, "image": image}
    result |= {key: section[key] for key in _AS_THEY_ARE if section.get(key)}
    for key in _FROM_DAEMON_SETS:
        if value := dig(chart, "daemonsets", key):
            result[key] = value
    if "startupProbe" in result:
        result["startupProbe"] = _STARTUP_PROBE | result["startupProbe"]
    if "manager" in result:
        result["manager"] = _with_whole_image(cluster, "driver.manager", result["manager"])
    for name in SIDECARS:
        if dig(chart, name, "enabled"):
            result[name] = _with_whole_image(cluster, name, chart[name])
    if name := dig(section, "repoConfig", "configMapName"):
        result["repoConfig"] = {"name": name}
    if name := dig(section, "virtualTopology", "config"):
        result["virtualTopologyConfig"] = {"name": name}
    if licensing := _licensing(section.get("licensingConfig") or {}):
        result["licensingConfig"] = licensing
    if cluster.chart >= operator.POLICY_PER_DRIVER:
        result["upgradePolicy"] = upgrade_policy(section.get("upgradePolicy") or {})
    return result


def upgrade_policy(values: Document) -> Document:
    """The chart's values for it, in the form of the objects."""
    policy: Document = merged(_UPGRADE_POLICY, values)
    policy["podDeletion"] = policy.pop("gpuPodDeletion")
    return policy


def _licensing(values: Document) -> Document:
    uses_nls = {"nlsEnabled": values.get("nlsEnabled", True)}
    if values.get("secretName"):
        return {"secretName": values["secretName"], **uses_nls}
    if values.get("configMapName"):
        return {"name": values["configMapName"], **uses_nls}
    return {}


def _with_whole_image(cluster: Cluster, section: str, values: Document) -> Document:
    """The Operator needs all three parts of an image's name, or none."""
    parts = ("repository", "image", "version")
    repository, image = posixpath.split(operator.IMAGES[section])
    tag = operator.tag(section, cluster.operator.version or "")
    is_manager = section == "driver.manager"
    if is_manager and not (values.get("image") or values.get("version")):
        # The chart tells the Operator this image itself, mirror and all.
        return {key: value for key, value in values.items() if key not in parts}
    usual = dict(zip(parts, (repository, image, tag), strict=True))
    return {key: value for key, value in (usual | values).items() if value not in ("", None)}


def lacking_versions(cluster: Cluster, spec: Document) -> list[str]:
    """The values that must be given, since the chart's defaults are not known here."""
    lacking = []
    if not spec.get("version"):
        has_pools = cluster.platform != "openshift"
        lacking.append("driver.version" if has_pools else "cluster.operator.values.driver.version")
    for name, path in (("manager", "driver.manager"), *((name, name) for name in SIDECARS)):
        if dig(spec, name, "image") and not dig(spec, name, "version"):
            lacking.append(f"cluster.operator.values.{path}.version")
    return lacking
