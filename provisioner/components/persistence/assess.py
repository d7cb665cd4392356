"""Persistence mode, judged by the GPUs and set through the daemon's own command line."""

import re
from collections.abc import Iterator

from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.persistence.fixes import SetPersistence
from provisioner.model.finding import Disruption, Finding, Later

_DAEMON = "nvidia-persistenced.service"
_MODE = re.compile(r"\s+--(no-)?persistence-mode(?=\s|$)")


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner != "host" and not node.persistence:
        return
    unit = facts.driver.persistenced
    if not facts.gpus.answering:
        if node.persistence and not facts.driver.loaded:
            yield Later("turn persistence mode on, if it is off", Disruption.RESTART)
        return
    # The daemon's default is on, and the last flag wins.
    daemon_persists = unit is not None and _MODE.findall(unit.command)[-1:] != ["no-"]
    wrong = sum(gpu.persistence is (not node.persistence) for gpu in facts.gpus.answering)
    if not wrong:
        if (
            node.persistence
            and unit
            and unit.active
            and not daemon_persists
            and facts.host.journal.recent
        ):
            # Ours was deleted. The daemon still runs with it, and so is not restarted.
            command = f"{_MODE.sub('', unit.command)} --persistence-mode"
            fix = SetPersistence(command, "Enabled", enable=False, reload=False)
            summary = "persistence mode is on, but its daemon would start without it"
            yield Finding("persistence.next_boot", summary, "off at boot", "on at boot", fix=fix)
        elif node.persistence and unit and not (unit.active and daemon_persists):
            summary = "persistence mode is on, but not through its daemon: a reboot may lose it"
            summary = advice.with_journal(summary, _DAEMON, unit)
            yield Finding(
                "persistence.not_durable", summary, "set by hand", "set at boot", "warning"
            )
        return

    observed, wanted = ("Disabled", "Enabled") if node.persistence else ("Enabled", "Disabled")
    id = "persistence.off" if node.persistence else "persistence.on"
    effect = "every start of a GPU program is slow" if node.persistence else "they are held open"
    total = len(facts.gpus.answering)
    summary = f"persistence mode is {observed.lower()} on {wrong} of {total} GPUs: {effect}"
    if unit is None or unit.state == "masked" or not unit.command:
        reason = "is not installed" if unit is None else "is masked"
        yield Finding(id, f"{summary}, and nvidia-persistenced {reason}", observed, wanted)
        return
    summary = advice.with_journal(summary, _DAEMON, unit)
    flag = "--persistence-mode" if node.persistence else "--no-persistence-mode"
    fix = SetPersistence(
        command=f"{_MODE.sub('', unit.command)} {flag}",
        mode=wanted,
        enable=node.persistence and unit.state == "disabled",
        reload=unit.stale,
    )
    yield Finding(id, summary, observed, wanted, fix=fix, disruption=Disruption.RESTART)
