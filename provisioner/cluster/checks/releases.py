"""Converge the Helm releases. Values that others gave a release stay in it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from provisioner.catalog import operator
from provisioner.cluster import merge
from provisioner.cluster.checks import environment
from provisioner.cluster.client.fields import variable
from provisioner.cluster.client.record import remember
from provisioner.cluster.desired import values
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import Phase, Step, View
from provisioner.model.finding import Disruption, Finding, Impact, Refusal, Trait
from provisioner.model.values import seconds

_TOOLKIT = "nvidia-container-toolkit-daemonset"
_REFUSES = ("toolkit", "env", values.ACCEPTS_ENVIRONMENT)


@dataclass(frozen=True)
class _Release:
    chart: str  # its name
    version: str
    source: tuple[str, ...]  # how helm finds it
    name: str | None
    namespace: str
    values: Document
    private: Document  # the inventory's own values
    phase: Phase


def assess(view: View) -> Iterator[Finding]:
    cluster, settings = view.cluster, view.cluster.operator
    if cluster.platform == "openshift":
        return
    _refuse_other_policy(view)
    source = (
        (settings.chart,) if settings.chart else ("gpu-operator", f"--repo={operator.REPOSITORY}")
    )
    wanted = values.for_operator(view.inventory, cluster)
    where = (settings.release, cluster.namespace, wanted, settings.values, Phase.OPERATOR)
    yield from _converge(view, _Release("gpu-operator", settings.version or "", source, *where))
    if (plugin := cluster.vram_plugin).version:
        name, source = operator.VRAM_RELEASE, (plugin.chart or operator.VRAM_CHART,)
        wanted = values.for_vram_plugin(cluster)
        where = (name, operator.VRAM_NAMESPACE, wanted, plugin.values, Phase.RESOURCES)
        yield from _converge(view, _Release(name, plugin.version, source, *where))


def _refuse_other_policy(view: View) -> None:
    live, wants_dra = view.live, view.cluster.has_gpu_cluster
    ours, other = ("GPUCluster", "ClusterPolicy")[:: 1 if wants_dra else -1]
    if live.cluster_policies if wants_dra else live.gpu_clusters:
        summary = (
            f"the cluster has a {other}, and the inventory needs a {ours}. The Operator cannot "
            "move from one to the other: uninstall it first"
        )
        raise Refusal("cluster.policy_conflict", summary, other, ours)
    if wants_dra and live.dra("deviceclasses") is None:
        raise Refusal("cluster.no_dra", "the cluster does not serve DeviceClass", "no API", "DRA")


def _installed(view: View, release: _Release) -> Document | None:
    here = (release.name or release.chart, release.namespace)
    found = [
        r
        for r in view.live.releases
        if re.fullmatch(rf"{release.chart}-v?\d.*", r["chart"])
        or (r["name"], r["namespace"]) == here
    ]
    for other in found:
        if other["namespace"] != release.namespace or release.name not in (None, other["name"]):
            observed = f"{other['namespace']}/{other['name']}"
            summary = (
                f"{release.chart} is already installed as {observed}, and Helm cannot move a "
                "release: name that one in the inventory, or uninstall it"
            )
            raise Refusal("cluster.other_release", summary, observed, "/".join(here[::-1]))
    return found[0] if found else None


def _converge(view: View, release: _Release) -> Iterator[Finding]:
    live, installed, version = view.live, _installed(view, release), release.version
    name = installed["name"] if installed else release.name or release.chart
    if installed and installed["status"].startswith("pending"):
        summary = f"Helm is at work on {name}, or was interrupted: wait, or run `helm rollback`"
        yield Finding("cluster.release_busy", summary, installed["status"], waits=True, blocks=True)
        return
    if os.path.isabs(release.source[0]):
        # Helm ignores --version for a file.
        version = live.tools.chart_version(release.source[0])
        if version.lstrip("v") != release.version.lstrip("v"):
            summary = f"{release.source[0]} is {version}, but the values are for {release.version}"
            yield Finding("cluster.chart_version", summary, version, release.version, "warning")
    key, old = f"release/{release.chart}", live.values(installed) if installed else {}
    new = merge.merged(old, release.values, live.record.get(key))
    if installed and (postponed := _postponed_refusal(view, old, new)):
        new = _with_environment_as_before(old, new)
        yield postponed
    lines = merge.diff(old, new, release.private)
    if installed and not re.search(rf"-v?{re.escape(version.lstrip('v'))}$", installed["chart"]):
        lines.insert(0, f"~ chart: {installed['chart']} to {version}")
    if installed and installed["status"] == "deployed" and not lines:
        view.settled[key] = merge.shape(release.values)
        return
    run = partial(_upgrade, view, release, name, new)
    text = f"{'upgrade' if installed else 'install'} the Helm release {name}, at {version}"
    state = "absent" if not installed else "differs" if lines else installed["status"]
    yield Finding(
        "cluster.release",
        f"the release {name} "
        + {"absent": "is not installed", "differs": "differs"}.get(state, "failed"),
        state,
        version,
        fix=Step(text, release.phase, run, tuple(lines), release.phase == Phase.OPERATOR),
        disruption=Disruption.RESTART if installed or live.gpu_pods else Disruption.SAFE,
        impact=_impact(view, release, installed),
    )


def _impact(view: View, release: _Release, installed: Document | None) -> Impact:
    if installed:
        return Impact.DRIFT if installed["status"] == "deployed" else Impact.AT_RISK
    is_needed = release.phase == Phase.OPERATOR and not view.live.serves_gpus
    return Impact.DOWN if is_needed else Impact.DRIFT


def _upgrade(view: View, release: _Release, name: str, wanted: Document) -> None:
    """Without --wait, which fails on a policy that is meant to stay notReady."""
    limit, tools = seconds(view.cluster.timeout), view.live.tools
    options = [f"--version={release.version}", f"--namespace={release.namespace}"]
    options += [f"--timeout={limit}s", "--reset-values", "--values=-"]
    argv = ["upgrade", "--install", name, *release.source, *options]
    tools.helm(*argv, stdin=json.dumps(wanted), seconds=limit + 120)
    remember(tools, {f"release/{release.chart}": merge.shape(release.values)})


def _postponed_refusal(view: View, old: Document, new: Document) -> Finding | None:
    """Why the toolkit cannot start to refuse requests by environment yet, if it is to start.

    The safe order is to accept mounts, move the plugin, redeploy the pods, and refuse last.
    """
    was_refusing = dict(merge.leaves(old)).get(_REFUSES) == "false"
    will_refuse = dict(merge.leaves(new)).get(_REFUSES) == "false"
    if was_refusing or not will_refuse:
        return None
    toolkit = view.live.daemon_sets.get(_TOOLKIT)
    if toolkit and not _accepts_mounts_everywhere(toolkit):
        # The Operator rolls this out by itself.
        return _refusal_waits("its pods must first accept volume mounts", Trait.TRANSIENT)
    for node in sorted(view.live.nodes):
        if obstacle := environment.obstacle(view.live, node):
            return _refusal_waits(obstacle)
    return None


def _accepts_mounts_everywhere(toolkit: Document) -> bool:
    status = toolkit.get("status") or {}
    is_rolling = status.get("updatedNumberScheduled", 0) < status.get("desiredNumberScheduled", 0)
    return variable(toolkit, values.ACCEPTS_MOUNTS) == "true" and not is_rolling


def _refusal_waits(obstacle: str, *traits: Trait) -> Finding:
    summary = f"the toolkit refuses requests by environment only after this: {obstacle}"
    return Finding(
        "cluster.environment", summary, "accepted", "refused", waits=True, extra_traits=traits
    )


def _with_environment_as_before(old: Document, new: Document) -> Document:
    def is_it(entry: Document) -> bool:
        return bool(entry["name"] == values.ACCEPTS_ENVIRONMENT)

    entries = [entry for entry in new["toolkit"]["env"] if not is_it(entry)]
    entries += filter(is_it, dig(old, "toolkit", "env") or ())
    return new | {"toolkit": new["toolkit"] | {"env": entries}}
