"""`--update driver` and `--update kernel`: the newest pair for which there is a module."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.updates import reasons
from provisioner.components.updates.pairs import Pair, Pairs
from provisioner.model.finding import Disruption, Finding, Later
from provisioner.packaging import catalog
from provisioner.packaging.versions import kernel_order, numbers

_DRIVER, _KERNEL = "the driver", "the kernel"


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    wanted = node.updates
    driver_obstacle = _against_new_driver(node) if wanted.driver else None
    kernel_obstacle = _against_new_kernel(node, facts) if wanted.kernel else None
    yield from filter(None, (driver_obstacle, kernel_obstacle))
    driver = wanted.driver and not driver_obstacle
    kernel = wanted.kernel and not kernel_obstacle
    if wanted.versions:
        yield from _follow_like_nodes(node, facts, driver, kernel)
    elif driver or kernel:
        yield from _take_newest(node, facts, driver, kernel)


def _against_new_driver(node: Node) -> Finding | None:
    if node.driver.owner != "host":
        return reasons.kept(_DRIVER, f"driver.owner is {node.driver.owner}")
    if "." in node.driver.version:
        return reasons.kept(_DRIVER, f"driver.version is {node.driver.version}, and not a branch")
    return None


def _against_new_kernel(node: Node, facts: Facts) -> Finding | None:
    if node.kernel.upgrade == "never":
        return reasons.kept(_KERNEL, "kernel.upgrade is never")
    if not facts.boot.takes_newest:
        return reasons.unavailable(_KERNEL, f"the boot loader is fixed to {facts.boot.next}")
    return None


def _take_newest(node: Node, facts: Facts, driver: bool, kernel: bool) -> Iterator[Finding | Later]:
    pairs = Pairs(node, facts)
    present = pairs.present
    # What has come out since this run installed the newest driver is left for the next run.
    newer_drivers = pairs.newer_drivers() if driver and not node.updates.first_driver else []
    may_move_kernel = not _against_new_kernel(node, facts)
    newer_kernels = pairs.newer_kernels() if may_move_kernel else []
    # As in any change of driver, the kernel may move unasked if only a newer one has the module.
    kernels = [*newer_kernels, present.kernel] if kernel else [present.kernel, *newer_kernels]
    drivers = [*newer_drivers, present.driver]
    if kernel:
        ranked = [Pair(version, release) for release in kernels for version in drivers]
    else:
        ranked = [Pair(version, release) for version in drivers for release in kernels]
    best = next(pair for pair in ranked if pair == present or not pairs.obstacle(pair))
    if best != present:
        yield from _move(pairs, best)
    yield from _what_is_left(pairs, best, driver, kernel)


def _follow_like_nodes(
    node: Node, facts: Facts, driver: bool, kernel: bool
) -> Iterator[Finding | Later]:
    """A node that has the run's versions is asked nothing, so a mirror cannot delay its reboot."""
    versions, pairs = node.updates.versions, Pairs(node, facts)
    assert versions
    present = goal = pairs.present
    if driver and numbers(versions.driver) > numbers(present.driver):
        goal = replace(goal, driver=versions.driver)
    may_move_kernel = not _against_new_kernel(node, facts)
    is_behind = may_move_kernel and kernel_order(versions.kernel) > kernel_order(present.kernel)
    if is_behind and (kernel or (goal != present and pairs.obstacle(goal))):
        goal = replace(goal, kernel=versions.kernel)
    if goal == present:
        return
    if obstacle := pairs.obstacle(goal):
        driver_words = f" and driver {goal.driver}" if goal.driver else ""
        raise reasons.gone(f"kernel {goal.kernel}{driver_words}", obstacle)
    yield from _move(pairs, goal)


def _move(pairs: Pairs, goal: Pair) -> Iterator[Finding | Later]:
    present, request = pairs.present, replace(pairs.request(goal), is_update=True)
    loads = []
    if goal.kernel != present.kernel:
        summary = f"kernel {present.kernel} gives way to {goal.kernel}"
        yield Finding(
            "updates.kernel", summary, present.kernel, goal.kernel, package_request=request
        )
        loads.append(f"kernel {goal.kernel}")
    if goal.driver != present.driver:
        summary = f"driver {present.driver} gives way to {goal.driver}"
        yield Finding(
            "updates.driver", summary, present.driver, goal.driver, package_request=request
        )
        loads.append(f"driver {goal.driver}")
    yield Later(
        f"reboot to load {' and '.join(loads)}",
        Disruption.REBOOT,
        mends=("updates.reboot", "driver.mismatch"),
    )


def _what_is_left(pairs: Pairs, best: Pair, driver: bool, kernel: bool) -> Iterator[Finding]:
    """A node is not called up to date while something newer is out of its reach."""
    yield from reasons.unread_repositories(pairs.complaints)
    if driver:
        newest = next(iter(pairs.newer_drivers()), best.driver)
        if newest != best.driver:
            if obstacle := pairs.obstacle(replace(best, driver=newest)):
                yield reasons.unavailable(_DRIVER, obstacle)
        elif hidden := pairs.hidden_driver():
            yield reasons.unavailable(_DRIVER, hidden)
        elif best.driver == pairs.present.driver and (revision := pairs.newer_revision()):
            cause = f"{revision} is a new revision of the installed version, which is not taken"
            yield reasons.unavailable(_DRIVER, cause)
    if kernel:
        newest = next(iter(pairs.newer_kernels()), best.kernel)
        if newest != best.kernel:
            yield reasons.unavailable(_KERNEL, _without_module(pairs, replace(best, kernel=newest)))
        elif cause := pairs.hidden_kernel() or pairs.family.kernel_is_not_followed(pairs.offers):
            yield reasons.unavailable(_KERNEL, cause)
        elif later := _of_later_release(pairs, best.kernel):
            yield reasons.kept(f"the kernel of {pairs.facts.host.os}", later)


def _without_module(pairs: Pairs, pair: Pair) -> str:
    """Canonical builds a new kernel's modules for the newest driver of each branch only."""
    node, obstacle = pairs.node, pairs.obstacle(pair)
    fitting = (v for v in pairs.newer_drivers() if not pairs.obstacle(replace(pair, driver=v)))
    version = next(fitting, None)
    if version and not node.updates.driver:
        return f"{obstacle}. Driver {version} has one: use `--update kernel,driver`"
    return obstacle


def _of_later_release(pairs: Pairs, kernel: str) -> str:
    if not pairs.facts.distribution.has_minor_releases:
        return ""
    newest = max([kernel, *catalog.kernels_with_headers(pairs.offers)], key=kernel_order)
    if kernel_order(newest) == kernel_order(kernel):
        return ""
    return f"{kernel} is its newest, and {newest} belongs to a later minor release"
