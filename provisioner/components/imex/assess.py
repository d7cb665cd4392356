"""IMEX runs with its domain's node list, and will after the next boot. Or else it is masked."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import workloads
from provisioner.components.imex import daemon, dra, peers
from provisioner.components.imex.facts import ImexFacts, Service
from provisioner.components.imex.fixes import MaskImex, RunImex
from provisioner.components.imex.installation import installed_versions
from provisioner.components.imex.probe import CMD_ENABLED_KEY, CMD_SOCKET_KEY, UNIT
from provisioner.components.imex.table import OTHER_NODE_MAP, Peer
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact, Later
from provisioner.remote.units import FOLDER

_INCOMPLETE = Finding(
    "facts.incomplete", "these facts do not tell whether IMEX runs", blocks=True, unknown=True
)


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if not node.imex.domain:
        return
    imex = facts.imex
    service = imex.service if imex else None
    if not (imex and service) or (service.unit and service.unit.active and not service.was_asked):
        yield _INCOMPLETE
    elif not dra.host_runs_daemon(node):
        yield from _masked(node, service)
    elif installed_versions(facts) != {facts.driver.library}:
        # The findings of its package, or of the driver, say what is wrong.
        is_changing = service.is_running and service.nodes != node.imex.nodes
        level = Disruption.RESTART if is_changing else Disruption.SAFE
        yield Later("set up and start IMEX", level, mends=("imex.*",))
    elif cause := _why_it_cannot_start(imex, service):
        yield from _left_to_a_person(node, service, cause)
    elif not service.is_running:
        yield from _stopped(node, facts, service)
    elif _is_driver_loaded(facts):
        yield from _running(node, facts, service)
    elif service.nodes != node.imex.nodes:
        yield Later("give IMEX its node list", Disruption.RESTART, mends=("imex.nodes",))


def _masked(node: Node, service: Service) -> Iterator[Finding]:
    if service.has_own_unit_file:
        summary = (
            f"{UNIT} would compete with the DRA driver's own daemon, and cannot be masked while "
            f"{FOLDER}/{UNIT} is a file: move that away"
        )
        yield Finding("imex.unmasked", summary, "not masked", "masked")
    elif service.is_running:
        summary = "the host's IMEX daemon runs, and competes with the DRA driver's own"
        yield Finding(
            "imex.unmasked",
            summary,
            "running",
            "masked",
            fix=MaskImex(),
            disruption=Disruption.RESTART,
        )
    elif not service.is_masked and (service.unit or node.driver.owner == "host"):
        summary = f"{UNIT} is not masked, and would compete with the DRA driver's own daemon"
        yield Finding("imex.unmasked", summary, "not masked", "masked", fix=MaskImex())


def _why_it_cannot_start(imex: ImexFacts, service: Service) -> str:
    if not service.unit:
        return "its unit is missing: reinstall its package"
    if (service.is_masked and not imex.is_our_mask) or service.is_masked_until_boot:
        return f"someone has masked {UNIT}: unmask it, or set imex.daemon: dra"
    if service.settings is None:
        return f"{service.config} is missing: reinstall its package"
    return ""


def _left_to_a_person(node: Node, service: Service, cause: str) -> Iterator[Finding]:
    if not service.is_running:
        yield Finding("imex.stopped", f"IMEX cannot start, since {cause}", "not running", "running")
        return
    summary = f"IMEX runs, but could not be started again, since {cause}"
    yield Finding("imex.next_boot", summary, "not set up", "set up")
    if daemon.list_in_use(service) == node.imex.nodes:
        yield from peers.assess(node, service)


def _is_driver_loaded(facts: Facts) -> bool:
    loaded = facts.driver.loaded
    return loaded is not None and loaded.version == facts.driver.library


def _wrong_settings(node: Node, service: Service) -> dict[str, str]:
    """The command service is judged by its answer, where the daemon runs."""
    wanted = {} if service.table else {CMD_ENABLED_KEY: "1"}
    if socket := dra.command_socket(node):
        wanted[CMD_SOCKET_KEY] = socket
    present = service.settings or {}
    return {key: value for key, value in wanted.items() if present.get(key) != value}


def _stopped(node: Node, facts: Facts, service: Service) -> Iterator[Finding | Later]:
    unit = service.unit
    assert unit
    must_unmask = service.is_masked or unit.state == "masked"
    can_start = _is_driver_loaded(facts) and bool(facts.gpus.answering)
    settings = _wrong_settings(node, service)
    fix = RunImex(node.imex.nodes, settings, "start" if can_start else "leave", must_unmask)
    # A start disturbs nobody. But unmasking reloads systemd, which can cut off a container's GPUs.
    level = Disruption.RESTART if must_unmask and workloads(facts) else Disruption.SAFE
    has_list = service.nodes == node.imex.nodes
    if can_start:
        summary = "IMEX is not running, so no job can use NVLink beyond this tray"
        yield Finding(
            "imex.stopped",
            advice.with_journal(summary, UNIT, unit) if has_list else summary,
            "not running",
            "running",
            fix=fix,
            disruption=level,
            # A node that has yet to join its domain has lost nothing.
            impact=Impact.DOWN if has_list else Impact.DRIFT,
        )
    elif settings or not has_list or unit.state == "disabled" or must_unmask:
        summary = "IMEX would not start in its domain at the next boot"
        yield Finding("imex.next_boot", summary, "not set up", "set up", fix=fix, disruption=level)


def _running(node: Node, facts: Facts, service: Service) -> Iterator[Finding]:
    assert service.unit
    nodes, settings = node.imex.nodes, _wrong_settings(node, service)
    must_unmask = service.is_masked
    problem = _needs_restart(node, facts, service, settings)
    if problem:
        fix = RunImex(nodes, settings, "restart", must_unmask)
        # Even a daemon with no peers ends the exports of the jobs on its own node.
        yield replace(problem, fix=fix, disruption=Disruption.RESTART)
        return
    if service.nodes != nodes or service.unit.state == "disabled" or must_unmask:
        summary = "IMEX runs, but would not start in its domain at the next boot"
        yield Finding(
            "imex.next_boot",
            summary,
            "not set up",
            "set up",
            fix=RunImex(nodes, {}, "leave", must_unmask),
            disruption=Disruption.RESTART if must_unmask else Disruption.SAFE,
        )
    yield from peers.assess(node, service)
    yield from _channels(node, facts, service)


def _needs_restart(
    node: Node, facts: Facts, service: Service, settings: dict[str, str]
) -> Finding | None:
    """Only what is wrong with this node's own daemon. A peer's trouble leads to no restart."""
    nodes = node.imex.nodes
    in_use = daemon.list_in_use(service)
    if in_use != nodes:
        summary = (
            f"IMEX runs with another node list ({_difference(in_use, nodes)}). Nodes with the new "
            "list and nodes with the old do not connect"
        )
        return Finding("imex.nodes", summary, ", ".join(in_use), ", ".join(nodes))
    local = peers.local_peer(node, service)
    if local and service.is_list_newer and _is_refused_by_all(service, local):
        summary = "IMEX's node list was written after its start, and no peer has the same node map"
        return Finding("imex.nodes", summary, "an earlier list", ", ".join(nodes))
    library = facts.driver.library or ""
    if local and daemon.has_other_version(local, library):
        summary = f"IMEX {local.version} is still running, although {library} is installed"
        return Finding("imex.version", summary, local.version, library)
    if settings:
        wanted = ", ".join(f"{key}={value}" for key, value in settings.items())
        summary = f"IMEX cannot be asked for its state, since {service.config} lacks {wanted}"
        return Finding("imex.config", summary, "not set", wanted)
    socket = dra.command_socket(node)
    if socket and service.table and not service.has_socket:
        summary = f"IMEX does not listen on {socket}, where the DRA driver asks for its state"
        return Finding("imex.config", summary, "no socket", socket)
    return None


def _is_refused_by_all(service: Service, local: Peer) -> bool:
    pairs = zip(service.table, local.links, strict=True)
    links = [link for peer, link in pairs if peer is not local and peer.is_ready]
    # Of only two nodes, either may be the wrong one.
    return len(links) > 1 and set(links) == {OTHER_NODE_MAP}


def _difference(present: tuple[str, ...], wanted: tuple[str, ...]) -> str:
    lacking = ", ".join(address for address in wanted if address not in present)
    extra = ", ".join(address for address in present if address not in wanted)
    parts = [f"without {lacking}" if lacking else "", f"with {extra}" if extra else ""]
    return " and ".join(filter(None, parts)) or "in another order, which imex.nodes can keep"


def _channels(node: Node, facts: Facts, service: Service) -> Iterator[Finding]:
    """Slurm's plugin and the DRA driver make a channel only when a job needs one."""
    has_maker = service.has_slurm_plugin or dra.has_compute_domains(node)
    is_coming = node.driver.options.get("NVreg_CreateImexChannel0", "0") != "0"
    if not (service.has_channel or has_maker or is_coming or facts.has_kubelet):
        summary = (
            "no IMEX channel exists, and a job needs one: set NVreg_CreateImexChannel0: 1 under "
            "driver.options, or Slurm's SwitchType=switch/nvidia_imex"
        )
        yield Finding("imex.channels", summary, "none", "a channel", "warning")
