"""What is made of the hosts of `nodes_from`. tests/adopt reads real sources."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.components.facts import parse
from provisioner.components.health.peers import odd_ones_out
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from tests.unit.gpu_nodes import NARROW, reply
from tests.unit.sources import answer_with, host

HEAD = "nodes_from: {ansible: hosts}\ndefaults: {driver: {version: '580'}}\n"


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(hosts, text="", head=HEAD):
        answer_with(monkeypatch, hosts)
        Path("inventory.yaml").write_text(head + text)
        return load(Path("inventory.yaml"))

    return loaded


@pytest.fixture
def problems(loaded):
    def problems(*arguments, **options):
        with pytest.raises(InventoryError) as refusal:
            loaded(*arguments, **options)
        return [f"{each.line} {each.path}: {each.message}" for each in refusal.value.problems]

    return problems


def test_a_hosts_variables_lie_between_its_groups_and_its_entry(loaded):
    hosts = {"a": host("hgx", ansible_user="source", ansible_port=1)}
    text = "groups: {hgx: {ssh: {user: group, bastion: jump}}}\nnodes: {a: {ssh: {port: 2}}}"
    loaded(hosts, text)
    shown = CliRunner().invoke(main, ["validate", "--show", "a", "--json"])
    rows = json.loads(shown.stdout)["settings"]
    assert [rows[f"ssh.{name}"] for name in ("bastion", "user", "port")] == [
        {"value": "jump", "origin": "groups.hgx, line 3"},
        {"value": "source", "origin": "nodes_from, ansible_user"},
        {"value": 2, "origin": "nodes.a, line 4"},
    ]


def test_an_entrys_group_is_added_to_those_of_the_source(loaded):
    groups = "groups: {hgx: {pin: false, gpus: {count: 8}}, canary: {gpus: {count: 1}}}\n"
    node = loaded({"a": host("hgx")}, groups + "nodes: {a: {group: canary}}").nodes["a"]
    assert (node.group, node.pin, node.gpus.count) == (("hgx", "canary"), False, 1)


def test_a_groups_budget_binds_the_hosts_of_its_sanitised_name(loaded):
    hosts = {"a": host("rack_a"), "b": host("rack_a"), "c": host()}
    inventory = loaded(hosts, "groups: {rack-a: {rollout: {max_unavailable: 1}}}")
    [bound] = inventory.topology(inventory.managed).bounds["a"]
    assert bound.members == {"a", "b"}


def test_a_group_that_the_source_lacks_gets_a_warning(loaded):
    text = "groups:\n  hxg:\n  all:\n  mine:\nnodes: {a: {group: mine}}"
    misspelt, implicit = loaded({"a": host("hgx")}, text).warnings
    assert (misspelt.line, misspelt.message.endswith("did you mean hgx?")) == (4, True)
    assert (implicit.line, "`defaults`" in implicit.message) == (5, True)


def test_an_entry_that_the_source_lacks_is_an_error(problems):
    [problem] = problems({"gpu1": host()}, "nodes: {'gpu[1:3]': {pin: false}}")
    assert problem.startswith("3 nodes.gpu[1:3]: nodes_from gives no host gpu[2:3]: ")


def test_a_node_with_an_address_or_out_of_service_needs_no_host(loaded):
    text = "nodes: {bench: {address: 192.0.2.7}, gone: {out_of_service: RMA}}"
    assert list(loaded({"z": host()}, text).nodes) == ["z", "bench", "gone"]


@pytest.mark.parametrize(
    ("name", "variables", "cause"),
    [
        ("-oProxyCommand=x", {}, "a node's name has only"),
        ("gpu[1:9]", {}, "a node's name has only"),
        ("{{ 1 }}", {}, "a node's name has only"),
        ("localhost", {}, "the machine that runs provisioner"),
        ("a", {"ansible_connection": "local"}, "is not SSH"),
        ("a", {"ansible_host": "-oProxyCommand=x"}, "address: must be a host name"),
        ("a", {"ansible_user": "ops", "ansible_ssh_user": "{{ x }}"}, "is a template"),
        ("a", {"ansible_ssh_common_args": "-J ops:hunter2@jump"}, "ssh.bastion: must be"),
    ],
)
def test_a_host_that_cannot_be_taken_as_it_is_is_refused(problems, name, variables, cause):
    [problem] = problems({name: host(**variables), "good": host()})
    assert problem.startswith(f"1 nodes_from: the host {name}: ")
    assert cause in problem
    assert "hunter2" not in problem


def test_the_inventory_can_say_what_the_source_cannot(loaded):
    hosts = {"a": host("g", ansible_user="{{ x }}", ansible_connection="local")}
    node = loaded(hosts, "groups: {g: {ssh: {user: ops}}}\nnodes: {a: {address: b}}").nodes["a"]
    assert (node.ssh.user, node.address) == ("ops", "b")


def test_ssh_arguments_that_are_left_out_get_one_warning(loaded):
    hosts = dict.fromkeys("ab", host(ansible_ssh_extra_args="-o Compression=yes"))
    [warning] = loaded(hosts).warnings
    assert "ansible_ssh_extra_args are left out" in warning.message


def test_a_missing_setting_is_reported_once_and_in_a_file(problems):
    hosts = {f"gpu{number}": host() for number in range(3)}
    [problem] = problems(hosts, head="nodes_from: {ansible: hosts}\ndefaults:\n")
    assert problem.startswith("2 defaults.driver.version: ")


def test_two_hosts_at_one_address_are_refused(problems):
    [problem] = problems(dict.fromkeys("ab", host(ansible_host="192.0.2.1")))
    assert "the host b: address: is the same machine as a" in problem


def test_each_thing_that_is_taken_changes_the_digest(loaded):
    fleets = [
        {"a": host()},
        {"b": host()},
        {"a": host("hgx")},
        {"a": host(ansible_host="b")},
        {"a": host(ansible_port=2200)},
        {"a": host(ansible_private_key_file="/keys/id")},
    ]
    assert len({loaded(hosts, "groups: {hgx: }").digest for hosts in fleets}) == len(fleets)


def test_a_group_that_only_the_source_has_is_not_in_the_digest(loaded):
    before = loaded({"a": host("hgx")}, "groups: {hgx: }")
    after = loaded({"a": host("hgx", "audited")}, "groups: {hgx: }")
    assert after.digest == before.digest


def test_only_the_inventorys_own_groups_keep_gpus_from_being_compared(loaded):
    hosts = {f"gpu{number}": host("hgx", f"rack{number}") for number in range(3)}
    reports = [NARROW, {}, {}]

    def odd_ones(groups):
        nodes = loaded(hosts, f"groups: {groups}").nodes.values()
        facts = [parse(reply([report] * 2, number)) for number, report in enumerate(reports)]
        return list(odd_ones_out(list(zip(nodes, facts, strict=True))))

    assert odd_ones("{hgx: }") == ["gpu0"]
    assert odd_ones("{hgx: , rack0: }") == []


def test_the_source_is_required(problems):
    assert problems({}, head="nodes_from: {limit: gpu}") == ["1 nodes_from.ansible: is required"]
