"""What the inventory may say of the module's options, and how a hand-built node is described."""

import pytest
from pydantic import ValidationError

from provisioner.adopt import compose, discover
from provisioner.components.driver_options.actions import lines_for
from provisioner.components.node import Node
from provisioner.inventory import rules
from provisioner.inventory.load import load
from tests.cases.healthy import Replacement, planned


def node_with(driver, **others):
    return Node(name="gpu01", driver={"version": "580.178.04", **driver}, **others)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"EnableMSI": 1}, "only names such as"),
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
