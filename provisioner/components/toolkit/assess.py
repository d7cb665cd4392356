"""The container toolkit: four packages at one version, and how it accepts GPU requests."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.repositories.sources import find_offers
from provisioner.components.toolkit.config import (
    ENVIRONMENT,
    INVALID_CONFIG,
    MOUNTS,
    is_about_to_refuse,
)
from provisioner.components.toolkit.fixes import ConfigureToolkit
from provisioner.components.toolkit.probe import CONFIG
from provisioner.model.finding import Deferred, Disruption, Finding, Impact, PackageRequest, Refusal
from provisioner.model.fix import Setting
from provisioner.packaging.catalog import TOOLKIT
from provisioner.packaging.questions import Transaction
from provisioner.packaging.versions import PACKAGE_ORDER, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.toolkit.owner != "host":
        return
    if problem := _packages(node, facts):
        try:
            yield replace(problem, package_request=_package_request(node, facts))
        except (Refusal, Deferred):
            yield problem
            raise
    if node.runtime.kind in ("auto", "crio"):
        yield from _low_level_runtime(facts)
    if node.toolkit.refuse_env_requests is not None:
        yield from _requests(node, node.toolkit.refuse_env_requests, facts)


def _installed(facts: Facts) -> dict[str, str]:
    installed = facts.packages.installed
    return {name: installed[name] for name in TOOLKIT if name in installed}


def _packages(node: Node, facts: Facts) -> Finding | None:
    installed, wanted = _installed(facts), node.toolkit.version
    versions = sorted({upstream(version) for version in installed.values()})
    observed = ", ".join(versions) or "none"
    if missing := [name for name in TOOLKIT if name not in installed]:
        what = ", ".join(missing) if installed else "the NVIDIA Container Toolkit"
        # Where no containers run, no job misses it.
        impact = Impact.DOWN if facts.runtime.running or facts.runtime.other else Impact.DRIFT
        summary = f"{what} is not installed"
        return Finding("toolkit.missing", summary, observed, wanted or "installed", impact=impact)
    if len(versions) > 1:
        summary = f"the toolkit's packages have different versions: {observed}"
        return Finding("toolkit.mixed", summary, observed, wanted or "one version")
    if wanted and versions != [wanted]:
        return Finding(
            "toolkit.version", f"toolkit {observed} is installed, not {wanted}", observed, wanted
        )
    return None


def _package_request(node: Node, facts: Facts) -> PackageRequest:
    offers, sources, trouble = find_offers(node, facts, ("toolkit",), "|".join(TOOLKIT))
    installed = _installed(facts)
    wanted = node.toolkit.version
    order = PACKAGE_ORDER[facts.distribution.manager]
    offered = {name: {offer.version for offer in offers.get(name, [])} for name in TOOLKIT}
    # The versions at which every one of the packages is on offer, or is installed already.
    complete = {
        version
        for version in set(installed.values()).union(*offered.values())
        if all(version in offered[name] or version == installed.get(name) for name in TOOLKIT)
    }
    if wanted:
        fitting = [version for version in complete if upstream(version) == wanted]
    else:
        # A release candidate is taken only if it is already there.
        fitting = [v for v in complete if "~" not in v or v in installed.values()]
    if not fitting:
        listed = ", ".join(map(upstream, sorted(complete, key=order)[-8:])) or "none"
        summary = f"no repository has toolkit {wanted or 'packages'}; versions on offer: {listed}"
        raise Refusal(
            "toolkit.unavailable", f"{summary}\n{trouble}".strip(), listed, wanted or "any"
        )

    version = max(fitting, key=lambda v: (v in installed.values(), order(v)))
    transaction = Transaction(
        install=tuple(f"{name}={version}" for name in TOOLKIT),
        prefer=dict.fromkeys(TOOLKIT, version),
    )
    gone = [old for name, old in installed.items() if old != version and old not in offered[name]]
    unobtainable = f"toolkit {upstream(min(gone))}" if wanted and gone else ""
    return PackageRequest(transaction, sources, unobtainable_after=unobtainable)


def _low_level_runtime(facts: Facts) -> Iterator[Finding]:
    """The toolkit looks for runc and crun on PATH, and CRI-O's packages keep theirs elsewhere."""
    crio = facts.runtime.running.get("crio")
    if not (crio and crio.live) or facts.toolkit.config is None:
        return
    handlers = crio.live.options
    usual = handlers.get(crio.live.default) if crio.live.default != "nvidia" else None
    path = (usual or handlers.get("crun") or handlers.get("runc") or {}).get("runtime_path", "")
    table = "nvidia-container-runtime"
    listed = facts.toolkit.config.get(table, {}).get("runtimes", ["runc", "crun"])
    if path and not posixpath.dirname(path).endswith("bin") and path not in listed:
        fix = ConfigureToolkit(CONFIG, (Setting((table, "runtimes"), [path, *listed]),))
        summary = f"the toolkit does not know CRI-O's {path}, so its containers cannot start"
        yield Finding("toolkit.low_level_runtime", summary, ", ".join(listed), path, fix=fix)


def _too_early(node: Node, facts: Facts) -> str:
    """What must happen before requests by environment may be refused. Empty if nothing must."""
    membership = facts.cluster
    if membership and not membership.error:
        return membership.obstacle
    if not node.cluster or not facts.may_be_serving:
        return ""
    cause = membership.error if membership else "saved facts do not tell"
    return f"the cluster must say what runs here ({cause})"


def _requests(node: Node, refuse: bool, facts: Facts) -> Iterator[Finding]:
    config = facts.toolkit.config
    if config is None:
        yield INVALID_CONFIG
        return
    mounts, environment = config.get(MOUNTS, False), config.get(ENVIRONMENT, True)
    accept_mounts = Setting((MOUNTS,), True)
    if is_about_to_refuse(node, facts) and (first := _too_early(node, facts)):
        summary = f"requests by environment are still accepted, and first {first}"
        yield Finding("toolkit.env_accepted", summary, "accepted", "refused", waits=True)
        if mounts is not True:
            summary = "volume mounts must be accepted before a device plugin can move to them"
            fix = ConfigureToolkit(CONFIG, (accept_mounts,))
            yield Finding("toolkit.mounts_refused", summary, "refused", "accepted", fix=fix)
    elif refuse and environment is not False:
        # One write sets both: without mounts, a device plugin could hand out no GPU at all.
        yield Finding(
            "toolkit.env_accepted",
            "any container can take every GPU by setting NVIDIA_VISIBLE_DEVICES",
            "accepted",
            "refused",
            fix=ConfigureToolkit(CONFIG, (accept_mounts, Setting((ENVIRONMENT,), False))),
            disruption=Disruption.RESTART,
        )
    elif refuse and mounts is not True:
        summary = "GPUs that a device plugin passes as volume mounts are refused"
        fix = ConfigureToolkit(CONFIG, (accept_mounts,))
        yield Finding("toolkit.mounts_refused", summary, "refused", "accepted", fix=fix)
    elif not refuse and environment is not True:
        # Mounts stay accepted, so that a device plugin that uses them keeps working.
        fix = ConfigureToolkit(CONFIG, (Setting((ENVIRONMENT,), True),))
        summary = "GPU requests by environment are refused, but the inventory accepts them"
        yield Finding("toolkit.env_refused", summary, "refused", "accepted", fix=fix)
    if refuse and facts.gpus.rdma:
        summary = (
            "refusing requests by environment does not cover RDMA devices: a container that has "
            "a GPU can add them with NVIDIA_MOFED, beyond the reach of network policy"
        )
        yield Finding("toolkit.rdma_exposed", summary, "RDMA devices", "", severity="warning")
