import pytest

from provisioner.stage import Stage, Transition


@pytest.mark.parametrize("stage", [Stage.IDLE, Stage.LOCKING, Stage.LOCK_MISSED, Stage.LOCKED_IDLE])
def test_a_node_is_disrupted_only_while_it_is_worked_on_under_its_lock(stage):
    with pytest.raises(ValueError, match=f"DISRUPT cannot happen to a node that is {stage.name}"):
        stage.after(Transition.DISRUPT)


@pytest.mark.parametrize("stage", [stage for stage in Stage if stage.is_in_flight])
def test_a_node_in_flight_is_not_unlocked_and_keeps_its_lock_when_it_rests(stage):
    with pytest.raises(ValueError, match="UNLOCK cannot happen"):
        stage.after(Transition.UNLOCK)
    rested = stage.after(Transition.END_WORK)
    assert (rested.is_in_flight, rested.holds_lock) == (False, stage.holds_lock)
