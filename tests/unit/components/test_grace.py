"""When Grace's memory mode is warned of."""

import pytest

from provisioner.components.grace import assess, probe
from provisioner.components.node import Node
from tests.unit.world import DRIVER, World

IN_CLUSTER = {"cluster": {}, "imex": {"domain": "a"}}
MIG = {"mig": [{"devices": "all", "mig-enabled": True, "mig-devices": {}}]}
ZONE = "Node {}, zone {:>8}\n  pages free     7\n        spanned  9\n        present  {}\n"


def findings(settings, mode="", device="2941", driver=DRIVER, switch=1, **section):
    world = World(devices=(device,)).converged().load(driver)
    world.raw["grace"] = {"gpus": {}, "has_gpudirect_storage": False, **section}
    params = f"EnableUserNUMAManagement: {switch}\n"
    if mode is not None:
        params += f'CoherentGPUMemoryMode: "{mode}"\n'
    world.raw["driver_options"] = {
        "params": params,
        **dict.fromkeys(("ours", "as_booted", "known", "initramfs")),
        **dict.fromkeys(("names", "arguments"), ()),
    }
    found = list(assess.assess(Node(name="gpu01", **settings), world.facts()))
    assert all(finding.severity == "warning" and not finding.fix for finding in found)
    return found


def warnings(settings, **node):
    return [(finding.id, finding.wanted) for finding in findings(settings, **node)]


@pytest.mark.parametrize(
    ("settings", "node", "wanted"),
    [
        (IN_CLUSTER, {}, "driver"),
        (IN_CLUSTER, {"mode": "numa", "device": "2342"}, "driver"),
        (IN_CLUSTER, {"mode": "driver"}, None),
        (IN_CLUSTER, {"switch": 0}, None),
        ({**IN_CLUSTER, "driver": {"options": {"NVreg_EnableUserNUMAManagement": "0"}}}, {}, None),
        ({"driver": {"options": {"NVreg_CoherentGPUMemoryMode": "Driver"}}}, {}, "driver or numa"),
        (MIG, {"switch": 0, "driver": "580.65.06"}, "numa"),
        (IN_CLUSTER, {"device": "2901"}, None),
        (IN_CLUSTER, {"mode": None}, None),
        ({"cluster": {}}, {}, None),
        ({"imex": {"domain": "a"}}, {}, None),
        (
            {**IN_CLUSTER, "driver": {"options": {"NVreg_CoherentGPUMemoryMode": "driver"}}},
            {},
            None,
        ),
        (MIG, {"mode": "driver", "driver": "580.65.06"}, "numa"),
        (MIG, {"mode": "driver"}, None),
        ({**IN_CLUSTER, **MIG}, {"driver": "580.65.06"}, None),
        (
            IN_CLUSTER,
            {"mode": "driver", "driver": "580.65.06", "has_gpudirect_storage": True},
            "numa",
        ),
    ],
)
def test_the_mode_must_suit_the_use(settings, node, wanted):
    assert warnings(settings, **node) == ([("grace.memory_mode", wanted)] if wanted else [])


@pytest.mark.parametrize(
    ("status", "normal_pages", "expected"),
    [("online", 0, []), ("online", 8, ["not movable"]), ("online_failed", 0, ["failed"])],
)
def test_memory_must_be_onlined_movable(tmp_path, status, normal_pages, expected):
    gpu = tmp_path / "proc/driver/nvidia/gpus/0008:01:00.0"
    gpu.mkdir(parents=True)
    (gpu / "numa_status").write_text(f"Node:      2\nStatus:    {status}\n")
    zones = [(0, "Normal", 9), (2, "Normal", normal_pages), (2, "Movable", 1)]
    (tmp_path / "proc/zoneinfo").write_text("".join(ZONE.format(*zone) for zone in zones))
    section = probe.collect(is_asked=True, root=str(tmp_path))
    found = findings({"imex": {"domain": "a"}}, **section)
    assert [(f.id, f.observed) for f in found] == [("grace.onlining", each) for each in expected]
