"""Third parties' modules that the node had before an update, and that its next kernel lacks."""

from provisioner.components.facts import Facts


def lost_modules(facts: Facts) -> list[str]:
    """Those that only the journal tells of.

    What the running kernel still has is found by comparing the two kernels.
    """
    state, boot, kernels = facts.updates, facts.boot, facts.packages.modules
    # Packages that are half installed may yet build them.
    if boot.next not in kernels or (state.is_cut_off and facts.packages.broken):
        return []
    names = {
        release: {module.name for module in kernel.third_party}
        for release, kernel in kernels.items()
    }
    absent = state.modules - names[boot.next] - names.get(boot.running, set())
    in_other_kernels = absent & kernels[boot.next].lacks
    in_no_kernel = absent.difference(*names.values())
    if not state.is_of_this_boot:
        # Once nothing is left of a module, its owner has decided to do without it.
        in_no_kernel &= {
            name for name, built_for in state.dkms_builds.items() if boot.next not in built_for
        }
    return sorted(in_other_kernels | in_no_kernel)
