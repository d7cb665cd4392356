"""The arithmetic of a rollout: slots, canaries and windows."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provisioner.inventory.rollout import DAYS, Rollout, Window
from provisioner.inventory.topology import Bound, Topology
from provisioner.rollout.turns.slots import Candidate, Outages, Slots

NODES = st.lists(
    st.fixed_dictionaries(
        {
            "kind": st.sampled_from("ab"),
            "ending": st.sampled_from(["back", "back", "back", "skipped", "down", "failed"]),
            "absent": st.sampled_from([False] * 5 + [True]),
            "control": st.sampled_from([False] * 3 + [True]),
        }
    )
)
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
# Around the days on which those zones change their clocks.
CHANGES = [(3, 8), (3, 29), (4, 5), (10, 4), (10, 25), (11, 1)]
MOMENTS = st.builds(
    lambda day, minutes: datetime(2026, *day, tzinfo=UTC) + timedelta(minutes=minutes),
    st.sampled_from(CHANGES),
    st.integers(-2000, 2000),
)
MINUTES = st.integers(0, 1439)


@given(st.integers(1, 100), st.integers(1, 10_000))
def test_a_percentage_rounds_down_but_never_to_nothing(percent, fleet):
    size = Rollout(max_unavailable=f"{percent}%").budget(fleet)
    assert 1 <= size <= fleet
    assert (size * 100 <= percent * fleet or size == 1) and (size + 1) * 100 > percent * fleet


def start(slots, queue, outages=None):
    """Start all that have room, and take them out of the queue. Returns their names."""
    teams = slots.choose([[each] for each in queue], outages or Outages(), most=99)
    chosen = [candidate for [candidate] in teams]
    for candidate in chosen:
        slots.start(candidate)
        queue.remove(candidate)
    return [candidate.name for candidate in chosen]


NAMES = "abcdefgh"
SOME = st.frozensets(st.sampled_from(NAMES), max_size=2)


@given(st.lists(SOME, min_size=13, max_size=13), st.integers(1, 8), st.booleans())
def test_passing_over_like_teams_changes_no_choice(sets, size, is_proved):
    *of_outages, in_rack, of_other_kind, idle, down, quarantined, also_out, left_out = sets
    outages = Outages(*of_outages)
    rack = Bound("the rack", in_rack, 1)
    slots = Slots(size, 8, topology=Topology(bounds=dict.fromkeys(in_rack, (rack,))))
    if is_proved:
        slots.start(Candidate("canary", False))
        slots.finish("canary", "back")
    slots.also_out, slots.left_out = set(also_out), set(left_out)
    candidates = [
        Candidate(name, name in of_other_kind, name not in idle, name in down, name in quarantined)
        for name in NAMES
    ]
    queue = [candidates[:2], candidates[2:4], *([each] for each in candidates[4:])]
    chosen = slots.choose(queue, outages, most=99)
    slots.likeness = lambda team, _: team[0].name
    assert chosen == slots.choose(queue, outages, most=99)


@given(NODES, st.integers(1, 4), st.integers(0, 2), st.randoms())
def test_no_order_of_events_breaks_a_limit(described, size, tolerated, random):
    nodes = {str(index): node for index, node in enumerate(described)}
    absent, control = ({n for n in nodes if nodes[n][key]} for key in ("absent", "control"))
    slots, queue = Slots(size, tolerated), [Candidate(n, nodes[n]["kind"]) for n in nodes]
    running, lost, failures, proved, started = [], set(), 0, set(), 0
    while True:
        new = start(slots, queue, Outages(external=absent, control_plane=control))
        running, started = running + new, started + len(new)
        out = {*running, *lost, *absent}
        assert not (new and failures > tolerated)
        assert len(running) + len(lost) <= size
        assert len(out) <= max(size, len(absent)) or not {*new} - absent
        assert len(out & control) == 1 or not {*new} & control
        kinds = [nodes[name]["kind"] for name in (*running, *lost)]
        assert all(kind in proved or kinds.count(kind) == 1 for kind in kinds)
        if not running:
            break
        name = running.pop(random.randrange(len(running)))
        slots.finish(name, ending := nodes[name]["ending"])
        lost |= {name} if ending in ("down", "failed") else set()
        proved |= {nodes[name]["kind"]} if ending == "back" else set()
        failures += ending == "failed"
    assert started == len(nodes) or lost or absent


def test_the_budget_is_used_once_the_canary_is_back():
    slots, queue = Slots(3, 0), list(map(Candidate, "abcd"))
    assert start(slots, queue) == ["a"]
    slots.finish("a", "back")
    assert start(slots, queue) == ["b", "c", "d"]


def test_nodes_that_are_down_hold_their_slots_and_may_go_on():
    a, b, new = Candidate("a"), Candidate("b", is_down=True), Candidate("new", serves=False)
    assert start(Slots(1, 0), [a, new], Outages(by_this_tool={"gone"})) == []
    assert start(Slots(1, 0), [a, b], Outages(by_this_tool={"b"})) == ["b"]
    assert start(Slots(1, 0), [a, new], Outages(external={"x"})) == ["new"]


def clock(minutes):
    return "{:02}:{:02}".format(*divmod(minutes, 60))


@given(st.sets(st.sampled_from(DAYS), min_size=1), MINUTES, MINUTES, ZONES, MOMENTS)
def test_a_window_is_a_stretch_of_the_wall_clocks_week(days, start, end, zone, moment):
    window = Window(
        **{"days": sorted(days), "from": clock(start), "to": clock(end), "timezone": zone}
    )
    local = moment.astimezone(ZoneInfo(zone))
    minute = local.weekday() * 1440 + local.hour * 60 + local.minute
    length = (end - start) % 1440 or 1440
    since = [(minute - DAYS.index(day) * 1440 - start) % (7 * 1440) for day in days]
    assert window.is_open(moment) == (min(since) < length)


@pytest.mark.parametrize(("day", "hours"), [((3, 29), 3), ((10, 25), 5), ((6, 7), 4)])
def test_a_night_is_shorter_or_longer_when_the_clocks_change(day, hours):
    window = Window(
        **{"days": ["Saturday"], "from": "23:30", "to": "3:30", "timezone": "Europe/Berlin"}
    )
    noon = datetime(2026, *day, tzinfo=UTC) - timedelta(hours=12)
    assert sum(window.is_open(noon + timedelta(minutes=n)) for n in range(2880)) == hours * 60


def test_a_node_without_the_operators_driver_takes_a_place_in_its_rack():
    rack = Bound("the rack", frozenset("abcd"), size=2)
    slots = Slots(9, 0, topology=Topology(bounds=dict.fromkeys("abcd", (rack,))))
    slots.also_out = {"d"}
    assert start(slots, [Candidate(name, kind=name) for name in "abc"]) == ["a"]
