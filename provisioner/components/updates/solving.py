"""What the one transaction does differently when it is an update."""

from collections.abc import Mapping
from dataclasses import replace

from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.packages.fixes import Move, UpdateNote
from provisioner.components.packages.solution import Solution
from provisioner.components.updates.lost_modules import lost_modules
from provisioner.model.finding import PackageRequest
from provisioner.packaging.questions import Transaction
from provisioner.packaging.versions import PACKAGE_ORDER


def overshot(node: Node, solution: Solution) -> dict[str, str]:
    """The run's versions of those packages of which the solver has taken a newer one."""
    goal = node.updates.versions.packages if node.updates.versions else {}
    order = PACKAGE_ORDER[solution.facts.distribution.manager]
    return {
        name: goal[name]
        for name, version in solution.added.items()
        if goal.get(name, version) != version and order(version) > order(goal[name])
    }


def held_to(transaction: Transaction, versions: Mapping[str, str]) -> Transaction:
    def exact(item: str) -> str:
        name = item.partition("=")[0]
        return f"{name}={versions[name]}" if name in versions else item

    install = tuple(sorted(set(map(exact, transaction.install))))
    return replace(transaction, install=install, prefer={**transaction.prefer, **versions})


def moves(solution: Solution) -> tuple[Move, ...]:
    old = {**solution.facts.packages.installed, **solution.old_versions}
    names = sorted(solution.touched)
    return tuple(Move(name, old.get(name), solution.added.get(name)) for name in names)


def note_for_journal(node: Node, request: PackageRequest, solution: Solution) -> UpdateNote:
    """A new driver needs no note: the loaded module shows that it owes a reboot."""
    facts = solution.facts
    moves_kernel = request.kernel not in (None, facts.boot.next)
    kernel = facts.packages.modules.get(facts.boot.next)
    modules = kernel.third_party if kernel else ()
    return UpdateNote(
        reboot=moves_kernel or bool(family(node, facts).known_to_need_reboot(solution.added)),
        system=request.updates_system,
        packages=solution.added,
        kernel=request.kernel or facts.boot.next,
        modules=sorted({module.name for module in modules}.union(lost_modules(facts))),
        dkms={module.name: module.dkms.partition("/")[0] for module in modules if module.dkms},
    )
