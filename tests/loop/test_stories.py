"""Sequences of runs that an operator goes through, with the words and exit codes that they meet."""

from tests.loop.fakes.machine import NEW, OLD

ALWAYS = {"window": {"from": "00:00", "to": "00:00"}}


def edit_replies(machine, edit):
    """Have `edit` change each of the probe's replies from now on."""
    probe = machine.probe

    def edited():
        reply = probe()
        edit(reply)
        return reply

    machine.probe = edited


def take_the_driver_away(machine):
    def hide_the_driver(reply):
        lines = reply["packages"]["listing"].splitlines()
        reply["packages"]["listing"] = "\n".join(line for line in lines if "-580-" not in line)
        reply["driver"] |= {"libraries": [], "cuda_libraries": [], "smi": None}
        reply["kernel"]["modinfo"] = None

    def answer_with_nothing_to_remove(question):
        reply = answer_for_an_upgrade(question)
        if "operations" in reply:
            return {"operations": [each for each in reply["operations"] if not each.endswith("-")]}
        return reply

    answer_for_an_upgrade = machine.answer
    machine.answer = answer_with_nothing_to_remove
    machine.loaded = None
    edit_replies(machine, hide_the_driver)


def test_nouveau_wins_the_first_nodes_reboot_and_no_run_costs_the_second_node(healthy):
    def show_nouveau(reply):
        reply["kernel"]["next_boot"]["rivals_loaded"] = ["nouveau"]

    fleet = healthy(2)
    for machine in fleet:
        machine.loaded = None
        edit_replies(machine, show_nouveau)
    fleet["gpu01"].after_boot = {"loaded": None}

    result = fleet.apply()
    assert "nouveau has the GPUs" in result["gpu01"].failure.cause
    assert [change.fix.step for change in result["gpu01"].done] == ["reboot"]
    assert (result.states, result.exit_code) == (["failed", "waiting"], 1)
    assert (result.held, result["gpu02"].done) == ({"gpu02": "rollout.halted"}, [])

    again = fleet.apply()
    assert (again.held["gpu02"], again.exit_code) == ("rollout.halted", 1)
    assert (fleet["gpu01"].reboots, fleet["gpu02"].reboots) == (1, 0)


def test_remediate_leaves_each_decision_to_a_person_and_exits_4(healthy):
    fleet = healthy(drift={"repair": "reboot"}, rollout=ALWAYS)
    machine = fleet["gpu01"]

    def reason_for_waiting():
        result = fleet.remediate()
        assert (result.exit_code, result["gpu01"].done) == (4, [])
        return result["gpu01"].wait_reason.summary

    take_the_driver_away(machine)
    fleet.driver = "595"
    assert "never been provisioned" in reason_for_waiting()

    del machine.probe, machine.answer
    fleet.driver = "580"
    assert fleet.apply().exit_code == 0
    fleet.driver = "595"
    assert "settings have changed" in reason_for_waiting()

    fleet.driver = "580"
    for _ in range(3):
        machine.has_holds = False
        assert fleet.remediate().exit_code == 0
    machine.has_holds = False
    assert "pins.missing was repaired 3 times" in reason_for_waiting()


def test_a_node_that_cannot_take_the_download_meets_no_hook_and_no_cordon(upgrading):
    fleet = upgrading(rollout={"hooks": {"before": ["touch", "ran"], "after": ["touch", "ran"]}})
    api = fleet.join_kubernetes()
    fleet["gpu01"].failing.add("download")
    result = fleet.apply()
    assert (result["gpu01"].failure.step, result.exit_code) == ("download packages", 1)
    assert not (fleet.folder / "ran").exists()
    assert api.cordoned == set()
    assert (fleet["gpu01"].installed, fleet["gpu01"].reboots) == (OLD, 0)

    fleet["gpu01"].failing.clear()
    assert fleet.apply().exit_code == 0
    assert (fleet.folder / "ran").exists()
    assert fleet["gpu01"].loaded == NEW
