"""The module has the wanted options now, and gets them again at the next boot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.boot import reboot
from provisioner.components.driver.staying import module_that_stays
from provisioner.components.driver_options.facts import Assignment, OptionFacts, assignments
from provisioner.components.driver_options.fixes import SetOptions
from provisioner.components.driver_options.parameters import shown_name, shown_value
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact, Later


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    wanted, found = node.driver.options, facts.driver_options
    if wanted and not (found and wanted.keys() <= found.names):
        summary = "these facts do not tell the module's options that the inventory asks for"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
    elif wanted and found and node.driver.owner == "external":
        for item in _judge(node, facts, found):
            if isinstance(item, Finding):
                yield replace(item, fix=None, disruption=Disruption.SAFE)
    elif found:
        yield from _judge(node, facts, found)


def _judge(node: Node, facts: Facts, found: OptionFacts) -> Iterator[Finding | Later]:
    at_boot = assignments(facts.boot.setup.rules, found.arguments)
    wanted = node.driver.options
    overridden = _overridden(wanted, at_boot)
    for name, winner in overridden.items():
        summary = f"the next boot gives {name} another value than {wanted[name]}; remove:"
        summary = advice.with_evidence(summary, [winner.source])
        yield Finding("driver_options.overridden", summary, winner.source, f"{name}={wanted[name]}")
    unknown = [name for name in wanted if found.known is not None and name not in found.known]
    module = module_that_stays(node, facts)
    # A driver that is about to be replaced says nothing of what its successor knows.
    if unknown and module:
        names = ", ".join(unknown)
        summary = f"driver {module.version} has no option {names}, so the kernel ignores that"
        yield Finding("driver_options.unknown", summary, names, "an option of this driver")

    # No reboot can bring the others.
    attainable = {n: v for n, v in wanted.items() if n not in overridden and n not in unknown}
    pending = _pending(attainable, wanted, found, at_boot) if facts.driver.loaded else []
    if problem := _next_boot(wanted, attainable, facts, found, at_boot):
        yield replace(problem, fix=SetOptions(dict(wanted), facts.boot.next))
        if pending:
            yield Later(
                "reboot to load the driver with its new options",
                Disruption.REBOOT,
                mends=("driver_options.pending",),
            )
    elif pending:
        observed = ", ".join(pending)
        summary = f"the module's options take effect with a reboot: {observed}"
        finding = Finding("driver_options.pending", summary, observed, "in effect")
        yield reboot.when_safe(node, facts, finding)
    elif facts.driver.loaded:
        hidden = ", ".join(name for name in attainable if shown_name(name) not in found.loaded)
        if hidden:
            summary = f"the driver does not show {hidden}: it is set, but its effect is not proved"
            yield Finding("driver_options.unverified", summary, hidden, "shown", "warning")


def _last(name: str, at_boot: Sequence[Assignment]) -> Assignment | None:
    return next((each for each in reversed(at_boot) if each.name == name), None)


def _gives(at_boot: Sequence[Assignment], name: str, value: str) -> bool:
    winner = _last(name, at_boot)
    return winner is not None and shown_value(name, winner.value) == shown_value(name, value)


def _overridden(wanted: Mapping[str, str], at_boot: Sequence[Assignment]) -> dict[str, Assignment]:
    """The wrong values that our file cannot overrule, since they come after it."""
    found = {}
    for name, value in wanted.items():
        winner = _last(name, at_boot)
        if winner and winner.overrules_ours and not _gives(at_boot, name, value):
            found[name] = winner
    return found


def _next_boot(
    wanted: Mapping[str, str],
    attainable: Mapping[str, str],
    facts: Facts,
    found: OptionFacts,
    at_boot: Sequence[Assignment],
) -> Finding | None:
    """What is wrong with the files, of all that writing ours would mend."""
    lacking = {n: v for n, v in attainable.items() if not _gives(at_boot, n, v)}
    if lacking:
        words = _listed(lacking)
        is_lost = all(_is_loaded(found, name, value) for name, value in lacking.items())
        impact = Impact.AT_RISK if is_lost else Impact.DRIFT
        summary = f"the next boot would load the driver without {words}"
        return Finding("driver_options.next_boot", summary, "not set", words, impact=impact)
    if found.ours is not None and not (found.ours and found.ours.items() <= wanted.items()):
        words = _listed(dict(found.ours.items() - wanted.items())) or "no option"
        summary = f"our file of options for the module is out of date: it has {words}"
        return Finding("driver_options.next_boot", summary, words, _listed(wanted) or "no file")
    if found.initramfs_rules is not None:
        early = assignments(found.initramfs_rules, found.arguments)
        lacking = {n: v for n, v in attainable.items() if not _gives(early, n, v)}
        dropped = _dropped(wanted, found, at_boot)
        lingering = {n: v for n, v in dropped.items() if _gives(early, n, v)}
        if lacking or lingering:
            words = _listed(lacking or lingering)
            summary = (
                f"{facts.boot.setup.initramfs.path} loads the driver first, and its copy of "
                f"modprobe.d {'lacks' if lacking else 'still has'} {words}"
            )
            return Finding("driver_options.initramfs", summary, words, "rebuilt")
    return None


def _is_loaded(found: OptionFacts, name: str, value: str) -> bool:
    return found.loaded.get(shown_name(name)) == shown_value(name, value)


def _dropped(
    wanted: Mapping[str, str], found: OptionFacts, at_boot: Sequence[Assignment]
) -> dict[str, str]:
    """What our file gave this boot, and nobody is to give the next."""
    others = [each for each in at_boot if not each.is_ours]
    return {
        name: value
        for name, value in found.ours_at_boot.items()
        if name not in wanted and not _gives(others, name, value)
    }


def _pending(
    attainable: Mapping[str, str],
    wanted: Mapping[str, str],
    found: OptionFacts,
    at_boot: Sequence[Assignment],
) -> list[str]:
    """What a reboot would change, in words."""
    changes = []
    for name, value in attainable.items():
        loaded = found.loaded.get(shown_name(name))
        if loaded is None:
            # It is not shown, so only a change of our own since the boot is a reason to reboot.
            is_ours = name in (found.ours or {}) or not _gives(at_boot, name, value)
            if is_ours and found.ours_at_boot.get(name) != value:
                changes.append(f"{name}={value} is new")
        elif loaded != shown_value(name, value):
            changes.append(f"{name} is {loaded or 'empty'} and should be {value or 'empty'}")
    for name, value in _dropped(wanted, found, at_boot).items():
        if shown_name(name) not in found.loaded or _is_loaded(found, name, value):
            changes.append(f"{name}={value} is no longer set")
    return changes


def _listed(options: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in sorted(options.items()))
