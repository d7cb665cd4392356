"""What the inventory may say of the module's options, and how a hand-built node is described."""

import re

import pytest
from pydantic import ValidationError

from provisioner.adopt import compose, discover, mirrors
from provisioner.components.driver_extras import packages as extras
from provisioner.components.driver_options.actions import lines_for
from provisioner.components.node import Node
from provisioner.components.peer_memory import assess as peer_memory
from provisioner.components.peer_memory.fixes import RebuildPeerMemory
from provisioner.inventory import rules
from provisioner.inventory.load import load
from provisioner.remote.boot_unit import JOB_STARTERS, MIG, PEER_MEMORY, TUNING
from tests.beds import ROOT
from tests.cases.healthy import Replacement, planned


def node_with(driver, **others):
    return Node(name="gpu01", driver={"version": "580.178.04", **driver}, **others)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"EnableMSI": 1}, "only names such as"),
        ({"EnableMSI": None}, "only names such as"),
        ({"NVreg_A=1\ninstall nvidia /bin/true": 1}, "only names such as"),
        ({"NVreg_RmProfilingAdminOnly": 0}, "NVreg_RestrictProfilingToAdminUsers"),
        ({"NVreg_EnableMSI": True}, "a number"),
        ({"NVreg_EnableMSI": "08"}, "a number"),
        ({"NVreg_EnableMSI": "1\n"}, "a number"),
        ({"NVreg_ResmanDebugLevel": "0xffffffff"}, "a number of 32 bits with a sign"),
        ({"NVreg_RmMsg": "a\nblacklist nvidia"}, "letters, digits"),
        ({"NVreg_RmMsg": "$(true)"}, "letters, digits"),
        ({"NVreg_RmMsg": 'a" b'}, "letters, digits"),
        ({"NVreg_RmMsg": "a\\"}, "letters, digits"),
        ({"NVreg_RmMsg": ["a"]}, "one number"),
        (["NVreg_EnableMSI=1"], "a mapping"),
    ],
)
def test_an_option_that_could_break_the_load_or_add_a_line_is_refused(options, cause):
    with pytest.raises(ValidationError, match=cause):
        node_with({"options": options})


def test_a_value_that_a_shell_would_split_is_quoted():
    [line] = lines_for({"NVreg_RegistryDwords": "a=1;b=2"})
    assert line == 'options nvidia NVreg_RegistryDwords="a=1;b=2"'


def broken(driver, **others):
    return [setting for setting, _ in rules.broken(node_with(driver, **others))]


@pytest.mark.parametrize("owner", ["operator", "guest"])
def test_all_three_need_a_driver_on_the_host(owner):
    driver = {"owner": owner, "options": {"NVreg_EnableMSI": 0}, "extras": ["video"]}
    assert {"driver.options", "driver.extras", "peer_memory"} <= {*broken(driver, peer_memory=True)}


def test_options_that_could_never_take_effect_are_refused():
    msi = {"options": {"NVreg_EnableMSI": 0}}
    assert broken(msi) == []
    assert broken(msi, kernel={"args": ["nvidia.NVreg_EnableMSI=1"]}) == ["driver.options"]
    memory = {"NVreg_CoherentGPUMemoryMode": "driver", "NVreg_EnableUserNUMAManagement": 1}
    assert broken({"options": memory}) == ["driver.options"]


def test_a_node_that_was_set_up_by_hand_is_described_as_it_is(tmp_path):
    options = "NVreg_DeviceFileMode=0666 NVreg_EnableMSI=0 NVreg_RmNvlinkBandwidth=HALF"
    version = "amd64|580.178.04-0ubuntu0.24.04.1\n"
    graphics = f"hi |libnvidia-gl-580-server|{version}hi |libnvidia-cfg1"
    probe = {
        "kernel": {
            "next_boot": {
                "rules": [
                    ["options", "nvidia", options, "/etc/modprobe.d/site.conf:1"],
                    ["options", "nvidia", "NVreg_ResmanDebugLevel=-1", "/lib/modprobe.d/a.conf:1"],
                ]
            }
        },
        "packages": {"listing": Replacement("edit", ["hi |libnvidia-cfg1", graphics])},
        "peer_memory": {"loaded": True, "loader": "/etc/modules-load.d/peermem.conf"},
    }
    found = discover.settings(planned(probe)[1])
    # The others are not in effect, not shown, or a package's.
    assert found["driver.options"] == {"NVreg_DeviceFileMode": "0666"}
    assert (found["driver.extras"], found["peer_memory"]) == (["graphics"], True)
    (tmp_path / "inventory.yaml").write_text(compose.inventory({"gpu01": found}, notes=[]))
    adopted = load(tmp_path / "inventory.yaml").nodes["gpu01"]
    assert adopted.driver.options == {"NVreg_DeviceFileMode": "0666"}
    plain = discover.settings(planned()[1])
    assert not plain.keys() & {"driver.options", "driver.extras", "peer_memory"}


def test_options_merge_by_name_and_null_takes_one_back(tmp_path):
    (tmp_path / "inventory.yaml").write_text("""
        defaults: {driver: {version: "580", options: {NVreg_EnableMSI: 0}}}
        nodes:
          more: {driver: {options: {NVreg_DeviceFileMode: 0660}}}
          other: {driver: {options: {NVreg_EnableMSI: 1}}}
          none: {driver: {options: {NVreg_EnableMSI: null, NVreg_RmMsg: null}}}
    """)
    nodes = load(tmp_path / "inventory.yaml").nodes
    expected = {
        "more": {"NVreg_DeviceFileMode": "0660", "NVreg_EnableMSI": "0"},
        "other": {"NVreg_EnableMSI": "1"},
        "none": {},
    }
    for name, options in expected.items():
        shown = nodes[name].model_dump(mode="json")["driver"]["options"]
        assert list(shown.items()) == list(options.items())
        assert nodes[name].intent == node_with({"version": "580", "options": options}).intent
    assert nodes["none"].intent == node_with({"version": "580"}).intent


def test_discovered_nodes_get_none_of_each_others_options(tmp_path):
    usual = {"NVreg_EnableMSI": "0"}
    options = {"a": usual, "b": usual, "c": usual, "d": {"NVreg_RmMsg": "x"}, "e": {}}
    found = {name: {"driver.version": "580"} for name in options}
    for name in "abcd":
        found[name]["driver.options"] = options[name]
    for names in ("abcd", "abcde"):
        text = compose.inventory({name: found[name] for name in names}, notes=[])
        (tmp_path / "inventory.yaml").write_text(text)
        for name, node in load(tmp_path / "inventory.yaml").nodes.items():
            assert node.driver.options == options[name]


@pytest.mark.parametrize(
    ("role", "removed"), [(None, True), ("driver", True), ("fabric_manager", False)]
)
def test_only_a_role_that_knows_the_wanted_extras_removes_any(role, removed):
    name = "libnvidia-gl-580-server"
    line = f"hi |{name}|amd64|580.178.04-0ubuntu0.24.04.1\nhi |libnvidia-cfg1"
    probe = {
        "packages": {"listing": Replacement("edit", ["hi |libnvidia-cfg1", line])},
        "driver_extras": {"added": {"graphics": ["libnvidia-gl"]}},
    }
    facts = planned(probe, {"driver": {"extras": ["graphics"]}})[1]
    unwanted = extras.unwanted(node_with({}, only_component=role), facts)
    assert unwanted == ({name} if removed else set())


def test_a_mirror_is_told_of_the_extras(tmp_path):
    (tmp_path / "inventory.yaml").write_text("""
        defaults: {driver: {version: "580", extras: [graphics]}}
        nodes: {a: {os: ubuntu-24.04}, b: {os: rocky-9}}
    """)
    inventory = load(tmp_path / "inventory.yaml")
    listed = mirrors.needed(inventory, list(inventory.nodes.values()))["packages"]
    assert {"ubuntu-24.04 libnvidia-gl-580-server", "rocky-9 nvidia-driver-libs"} <= {*listed}


def test_every_boot_unit_of_ours_precedes_all_that_starts_jobs():
    devices = ROOT / "roles/driver/templates/provisioner-nvidia-devices.service.j2"
    assert "k3s.service" in JOB_STARTERS
    for unit in [devices.read_text(), *(each.unit_text() for each in (MIG, TUNING, PEER_MEMORY))]:
        assert {*JOB_STARTERS} <= {*" ".join(re.findall(r"(?m)^Before=(.*)", unit)).split()}


@pytest.mark.parametrize(("flavor", "is_rebuilt"), [("open", True), ("proprietary", False)])
def test_peer_memory_rebuilds_no_module_that_is_about_to_be_replaced(flavor, is_rebuilt):
    release = "6.8.0-90-generic"
    stub = {"depends": "", "has_interface": True, "can_build": True}
    dkms = Replacement("edit", ["kernel/nvidia-580-server-open", "updates/dkms"])
    probe = {
        "peer_memory": {"kernels": {release: stub}},
        "kernel": {"headers": [release], "modinfo": dkms},
    }
    node = node_with({"flavor": flavor}, peer_memory=True)
    fixes = [finding.fix for finding in peer_memory.assess(node, planned(probe)[1])]
    assert (RebuildPeerMemory("580.178.04", release) in fixes) == is_rebuilt
