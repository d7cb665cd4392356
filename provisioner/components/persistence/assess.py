"""Persistence mode, judged by the GPUs and set through the daemon's own command line."""

import re
from collections.abc import Iterator

from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.persistence.fixes import SetPersistence
from provisioner.model.finding import Disruption, Finding, Later
from provisioner.model.unit import Unit

_DAEMON = "nvidia-persistenced.service"
_MODE = re.compile(r"\s+--(no-)?persistence-mode(?=\s|$)")


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner != "host" and not node.persistence:
        return
    if not facts.gpus.answering:
        if node.persistence and not facts.driver.loaded:
            yield Later(
                "turn persistence mode on, if it is off",
                Disruption.RESTART,
                mends=("persistence.off",),
            )
        return
    known = [gpu.persistence for gpu in facts.gpus.answering if gpu.persistence is not None]
    wrong = len([is_on for is_on in known if is_on != node.persistence])
    if wrong:
        yield _wrong_mode(node, facts, wrong)
    elif node.persistence and facts.driver.persistenced:
        yield from _next_boot(facts, facts.driver.persistenced)


def _next_boot(facts: Facts, unit: Unit) -> Iterator[Finding]:
    """The mode is on. It stays on after a reboot only if the daemon turns it on."""
    # The daemon's default is on, and the last flag wins.
    negations = _MODE.findall(unit.command)
    daemon_turns_it_off = bool(negations) and negations[-1] == "no-"
    if unit.active and not daemon_turns_it_off:
        return
    if unit.active and facts.host.journal.recent:
        # Our drop-in was deleted. The daemon still runs with it, and so is not restarted.
        command = f"{_MODE.sub('', unit.command)} --persistence-mode"
        fix = SetPersistence(command, "Enabled", enable=False, reload=False)
        summary = "persistence mode is on, but its daemon would start without it"
        yield Finding("persistence.next_boot", summary, "off at boot", "on at boot", fix=fix)
    else:
        summary = "persistence mode is on, but not through its daemon: a reboot may lose it"
        summary = advice.with_journal(summary, _DAEMON, unit)
        yield Finding("persistence.not_durable", summary, "set by hand", "set at boot", "warning")


def _wrong_mode(node: Node, facts: Facts, wrong: int) -> Finding:
    """`wrong` is the number of GPUs that are in the other mode."""
    unit = facts.driver.persistenced
    observed, wanted = ("Disabled", "Enabled") if node.persistence else ("Enabled", "Disabled")
    id = "persistence.off" if node.persistence else "persistence.on"
    effect = "every start of a GPU program is slow" if node.persistence else "they are held open"
    total = len(facts.gpus.answering)
    summary = f"persistence mode is {observed.lower()} on {wrong} of {total} GPUs: {effect}"
    if unit is None or unit.state == "masked" or not unit.command:
        reason = "is not installed" if unit is None else "is masked"
        return Finding(id, f"{summary}, and nvidia-persistenced {reason}", observed, wanted)
    summary = advice.with_journal(summary, _DAEMON, unit)
    flag = "--persistence-mode" if node.persistence else "--no-persistence-mode"
    fix = SetPersistence(
        command=f"{_MODE.sub('', unit.command)} {flag}",
        mode=wanted,
        enable=node.persistence and unit.state == "disabled",
        reload=unit.stale,
    )
    return Finding(id, summary, observed, wanted, fix=fix, disruption=Disruption.RESTART)
