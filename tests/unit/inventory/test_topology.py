"""Labels, groups' rollouts, and the units and budgets that follow from them."""

import pytest

from provisioner.inventory.errors import InventoryError
from provisioner.inventory.limit import select
from provisioner.inventory.load import load
from provisioner.model.values import seconds

RACKS = """
  a[1:2]: {labels: {rack: 12, pod: x}}
  b[1:2]: {labels: {rack: r2, pod: x}}
  b2: {labels: {pod: null}}
  c: {labels: {rack: row 3}}
"""


@pytest.fixture
def read(tmp_path):
    def inventory(nodes=RACKS, rest=""):
        path = tmp_path / "inventory.yaml"
        path.write_text(f'defaults: {{driver: {{version: "580.178.04"}}}}\nnodes: {nodes}\n{rest}')
        return load(path)

    return inventory


def test_labels_merge_by_name_and_change_no_digest(read):
    nodes = read().nodes
    assert (nodes["a1"].labels, nodes["b2"].labels) == ({"pod": "x", "rack": "12"}, {"rack": "r2"})
    assert {node.intent for node in nodes.values()} == {read("{a: {}}").nodes["a"].intent}


@pytest.mark.parametrize(
    ("limit", "chosen"),
    [
        ("rack=12", "a1 a2"),
        ("rack=r*,a1", "a1 b1 b2 c"),
        ("rack=r[1:2]", "b1 b2"),
        ("pod=x,!rack=12", "b1"),
        ("b*:&pod=x", "b1"),
        ("rack=row?3", "c"),
        ("a[1-2],b[2,1],!rack=r[1-2]", "a1 a2"),
    ],
)
def test_a_limit_selects_by_label(read, limit, chosen):
    assert [node.name for node in select(read().nodes, limit)] == chosen.split()


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("rakc=12", "no node has the label rakc: did you mean rack?"),
        ("!rack=R2", "no node has rack=R2: did you mean r2?"),
        ("rack=", "no node has rack="),
        ("rack=12,r2", "r2 matches no node or group: did you mean rack=r2?"),
        ("rack = 12", "a label is selected as rack=VALUE"),
        ("rack!=12", "write !rack=12"),
        ("pod=x,! rack=12", "! must stand right before its term"),
    ],
)
def test_a_label_that_selects_nothing_is_an_error(read, limit, words):
    with pytest.raises(ValueError) as error:
        select(read().nodes, limit)
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("nodes", "rest", "words"),
    [
        (RACKS, "rollout: {spread: {by: rak}}", "no node has: did you mean rack?"),
        (RACKS, "rollout: {together: pods}", "no node has: did you mean pod?"),
        (RACKS, "rollout: {spread: {max_unavailable: 2}}", "needs `by`"),
        (RACKS, "rollout: {soak: 30}", "a duration such as"),
        ("{a: {rollout: {soak: 1h}}}", "", "belongs at the top level, or in a group"),
        ("{a: {labels: {rack: [1]}}}", "", "must be one value"),
        ("{a: {labels: {a=b: c}}}", "", "a label's name"),
        (RACKS, "groups: {g: {rollout: {soak: 1h}}}", "is for the whole fleet"),
        (RACKS, "groups: {g: {rollout: {windw: {}}}}", "did you mean window?"),
        (RACKS, "groups: {g: {rollout: 3}}", "must be a mapping"),
    ],
)
def test_nonsense_is_refused_with_its_cause(read, nodes, rest, words):
    with pytest.raises(InventoryError) as error:
        read(nodes, rest)
    assert [words in problem.message for problem in error.value.problems] == [True]


@pytest.mark.parametrize(
    ("rollout", "words"),
    [
        ("{spread: {by: pod}}", "does not bind b2,c"),
        ("{together: pod, max_unavailable: 2}", "all of its 3 nodes, but the budget is 2"),
    ],
)
def test_what_would_surprise_later_is_warned_of(read, rollout, words):
    [warning] = read(rest=f"rollout: {rollout}").warnings
    assert words in warning.message


@pytest.mark.parametrize(
    ("nodes", "rest", "words"),
    [
        (
            "{a: {labels: {rack: r1}}, b: {labels: {rack: R1}}}",
            "rollout: {spread: {by: rack}}",
            "takes r1 and R1 for different values of rack",
        ),
        (
            "{a: {labels: {pair: p}}, b: {labels: {piar: p}}}",
            "rollout: {together: pair, max_unavailable: 2}",
            "makes no unit of a: no other node has the same value of pair",
        ),
        (RACKS, "rollout: {spread: {by: rack, max_unavailable: 2}}", "has no effect while"),
        (
            "\n  a[1:8]: {group: g}",
            "groups: {g: {rollout: {max_unavailable: 50%}}}",
            "has no effect while the fleet's rollout.max_unavailable is 1",
        ),
    ],
)
def test_a_slip_that_changes_the_rollout_is_warned_of(read, nodes, rest, words):
    [warning] = read(nodes, rest).warnings
    assert words in warning.message


def test_nodes_may_be_listed_as_slurm_lists_them(read):
    nodes = read("\n  r[1-2]n[09-10,12]:").nodes
    assert list(nodes) == ["r1n09", "r1n10", "r1n12", "r2n09", "r2n10", "r2n12"]


@pytest.mark.parametrize(
    ("limit", "meant"),
    [("gpu[01-02]", "gpu[01:02].example.com"), ("viz1", "dev"), ("trainig", "training")],
)
def test_a_limit_that_nearly_names_nodes_says_which(read, limit, meant):
    nodes = "\n  gpu[01:03].example.com: {group: training}\n  dev: {slurm: {node_name: viz1}}"
    with pytest.raises(ValueError) as error:
        select(read(nodes, "groups: {training: {}}").nodes, limit)
    assert str(error.value) == f"{limit} matches no node or group: did you mean {meant}?"


def test_a_drain_may_take_days(read):
    assert seconds(read(rest="rollout: {drain: {timeout: 2d12h}}").rollout.drain.timeout) == 216_000


def test_a_groups_window_keeps_the_fleets_time_zone_and_a_later_group_wins(read):
    inventory = read(
        "{a: {group: [one, two]}, b: {}}",
        "rollout: {window: {days: [sat], timezone: Europe/Berlin}}\n"
        "groups:\n"
        '  one: {rollout: {window: {days: [sun], from: "02:00"}}}\n'
        "  two: {rollout: {window: {days: [mon]}}}\n",
    )
    assert [str(inventory.rollout_of(node).window) for node in inventory.managed] == [
        "mon, 02:00 to 00:00 Europe/Berlin",
        "sat, 00:00 to 00:00 Europe/Berlin",
    ]


def test_a_domain_and_a_label_that_share_a_node_are_one_unit(read):
    inventory = read(
        """
  a: {imex: {domain: d}}
  b: {imex: {domain: d}, labels: {pod: x}}
  c: {labels: {pod: x}}
  d: {labels: {pod: y}}
  e: {labels: {pod: y}, out_of_service: RMA}
""",
        "rollout: {together: pod, max_unavailable: 3}",
    )
    units = inventory.topology(inventory.managed).units
    assert {name: unit.members for name, unit in units.items()} == dict.fromkeys(
        "abc", tuple("abc")
    )
