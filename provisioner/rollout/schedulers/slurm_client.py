"""Runs `scontrol` and `squeue` where `slurm.via` says."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from provisioner.components.node import Node
from provisioner.components.slurm.actions import COMMAND_SECONDS
from provisioner.components.slurm.settings import Slurm
from provisioner.engine.calls import BootTime, SlurmCommand
from provisioner.engine.protocol import Caller
from provisioner.engine.variables import ssh_options
from provisioner.remote.shell import MISSING, Output, run
from provisioner.rollout.schedulers import slurm_drains, slurm_text
from provisioner.rollout.schedulers.slurm_text import Job, SlurmNode

_Parsed = TypeVar("_Parsed")
# With one of these in the environment, squeue would leave jobs out.
_FILTERS = ("ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES", "USERS", "FORMAT2")
_SHOW = ("scontrol", "--all", "--future", "--local", "show", "nodes")
_LIST_JOBS = ("squeue", "--all", "--local", "--noheader", f"--format={slurm_text.JOB_FORMAT}")
_NOT_PERMITTED = re.compile(r"Invalid user id|Access/permission denied")
_CANNOT_RUN = (126, 127, MISSING)
# Once scontrol has failed on so many nodes, the fault is taken to be the cluster's.
_MOST_FAILURES = 4
_MOST_AT_ONCE = 64


class SlurmError(Exception):
    def __init__(self, message: str, may_pass: bool = True) -> None:
        super().__init__(message)
        self.may_pass = may_pass


def settings_of(node: Node) -> Slurm:
    assert node.slurm, "only Slurm's nodes are given to its scheduler"
    return node.slurm


def name_in_slurm(node: Node) -> str:
    return settings_of(node).name_of(node.name)


def run_here(argv: Sequence[str]) -> Output:
    return run(argv, COMMAND_SECONDS)


class ClusterClient:
    """Reads a whole cluster with one command. With `via: node`, any node that answers will do."""

    def __init__(self, members: Sequence[Node], caller: Caller) -> None:
        self._members = list(members)  # the one that answered last comes first
        self._caller = caller

    def nodes(self) -> dict[str, SlurmNode]:
        return _parsed(slurm_text.parse_nodes, self._ask(_SHOW))

    def jobs(self) -> dict[str, list[Job]]:
        return _parsed(slurm_text.parse_jobs, self._ask(_LIST_JOBS))

    def _ask(self, words: Sequence[str]) -> str:
        refusals: list[SlurmError] = []  # of Slurm's own programs, which say most
        unreachable: list[SlurmError] = []
        untried, size = self._one_for_each_place(), 1
        while untried and len(refusals) < _MOST_FAILURES:
            batch, untried = untried[:size], untried[size:]
            for node, result in _run(batch, words, self._caller).items():
                if isinstance(result, SlurmError):
                    unreachable.append(result)
                elif result.rc:
                    refusals.append(_error(node, words, result))
                else:
                    self._members = [node, *(m for m in self._members if m is not node)]
                    return result.out
            size = min(size * 4, _MOST_AT_ONCE)
        raise (refusals or unreachable)[0]

    def _one_for_each_place(self) -> list[Node]:
        places: dict[str, Node] = {}
        for node in self._members:
            places.setdefault(_place(node), node)
        return list(places.values())


@dataclass(frozen=True)
class NodeClient:
    """For one node. With `via: node` it runs on that node, which is sure to be in its cluster."""

    node: Node
    caller: Caller

    def look(self) -> SlurmNode:
        name = name_in_slurm(self.node)
        found = _parsed(slurm_text.parse_nodes, self._ask((*_SHOW, name)))
        if name not in found:
            raise SlurmError(f"Slurm has no node named {name}", may_pass=False)
        return found[name]

    def jobs(self) -> list[Job]:
        jobs = _parsed(slurm_text.parse_jobs, self._ask(_LIST_JOBS))
        return jobs.get(name_in_slurm(self.node), [])

    def drain(self, reason: str) -> None:
        """It replaces any reason. Slurm has no way to make that depend on the present one."""
        # scontrol takes one quote off each end, so a reason's own are safe inside these.
        self._update("State=DRAIN", f'Reason="{reason}"')

    def resume(self, seen: SlurmNode) -> None:
        """For a drain of ours. Under our reason, only a reboot or silence makes a node DOWN."""
        # RESUME also ends DOWN, but it cancels someone's `scontrol reboot` too.
        state = "RESUME" if seen.is_down else "UNDRAIN"
        self._update(f"State={state}", f"Reason={slurm_drains.LIFTED}")

    def undrain(self) -> None:
        """Lift only the drain of a node that is to stay DOWN, with its reason."""
        self._update("State=UNDRAIN")

    def booted(self) -> int:
        """When the node itself says that it booted, in seconds since 1970."""
        outcome = self.caller.call({self.node: BootTime()})[self.node.name]
        if outcome.failure:
            raise SlurmError(f"{self.node.name} does not answer: {outcome.failure.cause}")
        return int(outcome.reply["booted"])

    def _update(self, *changes: str) -> None:
        self._ask(("scontrol", "update", f"NodeName={name_in_slurm(self.node)}", *changes))

    def _ask(self, words: Sequence[str]) -> str:
        result = _run([self.node], words, self.caller)[self.node]
        if isinstance(result, SlurmError):
            raise result
        if result.rc:
            raise _error(self.node, words, result)
        return result.out


def _run(
    nodes: Sequence[Node], words: Sequence[str], caller: Caller
) -> dict[Node, Output | SlurmError]:
    results: dict[Node, Output | SlurmError] = {}
    calls = {}
    for node in nodes:
        settings = settings_of(node)
        argv = _command(settings, words)
        if settings.via == "node":
            calls[node] = SlurmCommand(argv)
        else:
            results[node] = run_here(argv if settings.via == "local" else _over_ssh(node, argv))
    outcomes = caller.call(calls)
    for node in calls:
        outcome = outcomes[node.name]
        if outcome.failure:
            cause = outcome.failure.cause
            results[node] = SlurmError(f"{words[0]} cannot be run on {node.name}: {cause}")
        else:
            results[node] = Output(**outcome.reply["output"])
    return results


def _command(settings: Slurm, words: Sequence[str]) -> list[str]:
    # That variable would send the command to another cluster.
    argv = ["env", "-u", "SLURM_CLUSTERS"]
    for name in _FILTERS:
        argv += ["-u", f"SQUEUE_{name}"]
    argv += ["LC_ALL=C", "TZ=UTC0", "SLURM_TIME_FORMAT=standard"]
    if settings.conf_file:
        argv.append(f"SLURM_CONF={settings.conf_file}")
    program = f"{settings.bin_folder}/{words[0]}" if settings.bin_folder else words[0]
    return [*argv, program, *words[1:]]


def _over_ssh(node: Node, argv: Sequence[str]) -> list[str]:
    """Like a bastion, the login node is reached with the node's key and known hosts."""
    ssh = ["ssh", "-T", "-o", "ConnectTimeout=20", *ssh_options(node.ssh)]
    return [*ssh, "--", settings_of(node).via, shlex.join(argv)]


def _place(node: Node) -> str:
    via = settings_of(node).via
    return {"node": f"on {node.name}", "local": "on this machine"}.get(via, f"as {via}")


def _error(node: Node, words: Sequence[str], output: Output) -> SlurmError:
    said = " ".join(output.tail(2).split())[-400:] or f"exit code {output.rc}"
    message = f"{words[0]} failed {_place(node)}: {said}"
    if output.rc in _CANNOT_RUN:
        return SlurmError(f"{message}. Check slurm.via and slurm.bin_folder", may_pass=False)
    if _NOT_PERMITTED.search(said):
        advice = "Only root, SlurmUser and Slurm's administrators may drain a node"
        return SlurmError(f"{message}. {advice}", may_pass=False)
    return SlurmError(message)


def _parsed(parse: Callable[[str], _Parsed], text: str) -> _Parsed:
    try:
        return parse(text)
    except ValueError as error:
        raise SlurmError(f"Slurm's answer cannot be understood: {error}") from None
