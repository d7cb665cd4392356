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
from provisioner.cluster.client.fields import environment_variable
from provisioner.cluster.client.record import remember
from provisioner.cluster.desired import values
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import Phase, Step, View
from provisioner.model.finding import Disruption, Finding, Impact, Refusal, Trait
from provisioner.model.values import seconds

_OPERATOR_CHART = "gpu-operator"
_TOOLKIT = "nvidia-container-toolkit-daemonset"
_ACCEPTS_ENVIRONMENT = ("toolkit", "env", values.ACCEPTS_ENVIRONMENT)


@dataclass(frozen=True)
class _Release:
    """A release as the inventory wants it."""

    chart: str  # the chart's name
    version: str
    source: tuple[str, ...]  # the arguments by which helm finds the chart
    name: str | None  # None accepts an installed release of any name
    namespace: str
    values: Document
    private: Document  # the inventory's own values, which are kept out of diffs
    phase: Phase


def _record_key(chart: str) -> str:
    return f"release/{chart}"


def is_operator_settled(view: View) -> bool:
    """Whether `assess` has found the Operator's release deployed as it is wanted."""
    return _record_key(_OPERATOR_CHART) in view.settled


def assess(view: View) -> Iterator[Finding]:
    if view.cluster.platform == "openshift":
        return
    _refuse_other_policy(view)
    yield from _converge(view, _operator(view))
    if view.cluster.vram_plugin.version:
        yield from _converge(view, _vram_plugin(view))


def _operator(view: View) -> _Release:
    settings = view.cluster.operator
    source: tuple[str, ...] = (_OPERATOR_CHART, f"--repo={operator.REPOSITORY}")
    if settings.chart:
        source = (settings.chart,)
    return _Release(
        chart=_OPERATOR_CHART,
        version=settings.version or "",
        source=source,
        name=settings.release,
        namespace=view.cluster.namespace,
        values=values.for_operator(view.inventory, view.cluster),
        private=settings.values,
        phase=Phase.OPERATOR,
    )


def _vram_plugin(view: View) -> _Release:
    settings = view.cluster.vram_plugin
    return _Release(
        chart=operator.VRAM_RELEASE,
        version=settings.version or "",
        source=(settings.chart or operator.VRAM_CHART,),
        name=operator.VRAM_RELEASE,
        namespace=operator.VRAM_NAMESPACE,
        values=values.for_vram_plugin(view.cluster),
        private=settings.values,
        phase=Phase.RESOURCES,
    )


def _refuse_other_policy(view: View) -> None:
    if view.cluster.has_gpu_cluster:
        needed, other = "GPUCluster", "ClusterPolicy"
        has_other = bool(view.live.cluster_policies)
    else:
        needed, other = "ClusterPolicy", "GPUCluster"
        has_other = bool(view.live.gpu_clusters)
    if has_other:
        summary = (
            f"the cluster has a {other}, and the inventory needs a {needed}. The Operator cannot "
            "move from one to the other: uninstall it first"
        )
        raise Refusal("cluster.policy_conflict", summary, other, needed)
    if view.cluster.has_gpu_cluster and view.live.dra("deviceclasses") is None:
        raise Refusal("cluster.no_dra", "the cluster does not serve DeviceClass", "no API", "DRA")


def _installed(view: View, release: _Release) -> Document | None:
    """Its entry in `helm list`. Raises Refusal if the chart is installed somewhere else."""
    wanted = f"{release.namespace}/{release.name or release.chart}"
    found = []
    for entry in view.live.releases:
        place = f"{entry['namespace']}/{entry['name']}"
        # Helm lists a chart as NAME-VERSION.
        is_same_chart = re.fullmatch(rf"{release.chart}-v?\d.*", entry["chart"])
        if not is_same_chart and place != wanted:
            continue
        if entry["namespace"] != release.namespace or release.name not in (None, entry["name"]):
            summary = (
                f"{release.chart} is already installed as {place}, and Helm cannot move a "
                "release: name that one in the inventory, or uninstall it"
            )
            raise Refusal("cluster.other_release", summary, place, wanted)
        found.append(entry)
    return found[0] if found else None


def _converge(view: View, release: _Release) -> Iterator[Finding]:
    live = view.live
    installed = _installed(view, release)
    name = installed["name"] if installed else (release.name or release.chart)
    if installed and installed["status"].startswith("pending"):
        summary = f"Helm is at work on {name}, or was interrupted: wait, or run `helm rollback`"
        yield Finding("cluster.release_busy", summary, installed["status"], waits=True, blocks=True)
        return

    version = release.version
    if os.path.isabs(release.source[0]):
        # Helm ignores --version for a file.
        version = live.tools.chart_version(release.source[0])
        if version.lstrip("v") != release.version.lstrip("v"):
            summary = f"{release.source[0]} is {version}, but the values are for {release.version}"
            yield Finding("cluster.chart_version", summary, version, release.version, "warning")

    key = _record_key(release.chart)
    old = live.values(installed) if installed else {}
    new = merge.merged(old, release.values, live.record.get(key))
    if installed and (postponed := _postponed_refusal(view, old, new)):
        new = _with_environment_as_before(old, new)
        yield postponed
    diff = merge.diff(old, new, release.private)
    if installed and not _has_version(installed, version):
        diff.insert(0, f"~ chart: {installed['chart']} to {version}")

    if not installed:
        observed, problem = "absent", "is not installed"
    elif diff:
        observed, problem = "differs", "differs"
    elif installed["status"] != "deployed":
        observed, problem = installed["status"], "failed"
    else:
        view.settled[key] = merge.shape(release.values)
        return
    verb = "upgrade" if installed else "install"
    step = Step(
        f"{verb} the Helm release {name}, at {version}",
        release.phase,
        partial(_upgrade, view, release, name, new),
        tuple(diff),
        gate=release.phase == Phase.OPERATOR,
    )
    yield Finding(
        "cluster.release",
        f"the release {name} {problem}",
        observed,
        version,
        fix=step,
        disruption=Disruption.RESTART if installed or live.gpu_pods else Disruption.SAFE,
        impact=_impact(view, release, installed),
    )


def _has_version(installed: Document, version: str) -> bool:
    number = version.lstrip("v")
    return bool(installed["chart"].endswith((f"-{number}", f"-v{number}")))


def _impact(view: View, release: _Release, installed: Document | None) -> Impact:
    if installed:
        return Impact.DRIFT if installed["status"] == "deployed" else Impact.AT_RISK
    is_needed = release.phase == Phase.OPERATOR and not view.live.serves_gpus
    return Impact.DOWN if is_needed else Impact.DRIFT


def _upgrade(view: View, release: _Release, name: str, wanted: Document) -> None:
    limit = seconds(view.cluster.timeout)
    # There is no --wait, which would fail on a policy that is meant to stay notReady.
    view.live.tools.helm(
        "upgrade",
        "--install",
        name,
        *release.source,
        f"--version={release.version}",
        f"--namespace={release.namespace}",
        f"--timeout={limit}s",
        "--reset-values",
        "--values=-",
        stdin=json.dumps(wanted),
        seconds=limit + 120,
    )
    remember(view.live.tools, {_record_key(release.chart): merge.shape(release.values)})


def _postponed_refusal(view: View, old: Document, new: Document) -> Finding | None:
    """Why the toolkit cannot start to refuse requests by environment yet, if it is to start.

    The safe order is to accept mounts, move the plugin, redeploy the pods, and refuse last.
    """
    was_refusing = dict(merge.leaves(old)).get(_ACCEPTS_ENVIRONMENT) == "false"
    will_refuse = dict(merge.leaves(new)).get(_ACCEPTS_ENVIRONMENT) == "false"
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
    return environment_variable(toolkit, values.ACCEPTS_MOUNTS) == "true" and not is_rolling


def _refusal_waits(obstacle: str, *traits: Trait) -> Finding:
    summary = f"the toolkit refuses requests by environment only after this: {obstacle}"
    return Finding(
        "cluster.environment", summary, "accepted", "refused", waits=True, extra_traits=traits
    )


def _with_environment_as_before(old: Document, new: Document) -> Document:
    """The new values, except that the toolkit treats requests by environment as it did."""
    name = values.ACCEPTS_ENVIRONMENT
    entries = [entry for entry in new["toolkit"]["env"] if entry["name"] != name]
    entries += [entry for entry in dig(old, "toolkit", "env") or () if entry["name"] == name]
    return new | {"toolkit": new["toolkit"] | {"env": entries}}
