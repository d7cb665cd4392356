"""A GPU's fault climbs the ladder of repairs: a reset, a reboot, and then a person."""

import pytest

REPAIRS = ("reset_gpus", "reboot")


@pytest.mark.parametrize("signal", [119, "ecc"])
@pytest.mark.parametrize(
    ("cured_by", "repairs"), [("reset", ["reset_gpus"]), ("reboot", ["reset_gpus", "reboot"])]
)
def test_one_apply_climbs_until_the_fault_is_gone(healthy, signal, cured_by, repairs):
    fleet = healthy()
    fleet["gpu01"].health.strike(signal, gpu=1, cured_by=cured_by)
    assert (fleet.apply().states, fleet.apply().states) == (["changed"], ["ok"])
    assert fleet.history.of("gpu01", *REPAIRS) == repairs
    assert fleet["gpu01"].health.resets == [("0000:27:00.0",)]
