"""Every pair of --os and --hardware that `lab up` accepts converges as written."""

import pytest

from lab.systems import HARDWARE, SYSTEMS, why_it_cannot_converge

# The VM has tests of its own, and a node without GPUs is there to be refused.
PAIRS = [
    (name, hardware)
    for name, system in SYSTEMS.items()
    for hardware, machine in HARDWARE.items()
    if machine["gpus"] and not system.is_vm and not why_it_cannot_converge(system, hardware)
]


@pytest.mark.pairs
@pytest.mark.parametrize(("system", "hardware"), PAIRS)
def test_the_inventory_converges_as_written(boot, system, hardware):
    fleet = boot(system, hardware=hardware)
    fleet.apply()
    assert fleet.check(0).node()["state"] == "ok"
    assert len(fleet.smi("name")) == len(HARDWARE[hardware]["gpus"])
