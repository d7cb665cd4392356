"""`tuning` and `mig`: what is refused offline, what is read on a node, and what is adopted."""

from dataclasses import replace

import pytest

from provisioner.adopt import discover
from provisioner.catalog import mig
from provisioner.components.gpus import probe as gpus_probe
from provisioner.components.mig import assess as mig_assess
from provisioner.components.mig import probe as mig_probe
from provisioner.components.node import Node
from provisioner.components.tuning import assess as tuning_assess
from provisioner.components.tuning import probe as tuning_probe
from provisioner.engine.calls import Probe
from provisioner.inventory import rules
from provisioner.remote import boot_files, boot_unit, journal
from provisioner.remote.shell import Failure, Output
from tests.cases.healthy import Replacement, planned

HALVES = [{"devices": "all", "mig-enabled": True, "mig-devices": {"3g.40gb": 2}}]
OPERATOR = {"operator": {"version": "v26.7.0"}}
WITHOUT_MIG_MANAGER = {
    "operator": {"version": "v26.7.0", "values": {"migManager": {"enabled": False}}}
}
# As an H200 prints it, with driver 590.
LISTING = """\
GPU 0: NVIDIA H200 (UUID: GPU-00000000-0000-0000-0000-000000000000)
  MIG 1c.3g.71gb  Device  0: (UUID: MIG-00000000-0000-0000-0000-000000000000)
  MIG 2g.35gb     Device  1: (UUID: MIG-00000001-0000-0000-0000-000000000001)
"""
UUIDS = [uuid for _, uuid in gpus_probe.mig_devices(LISTING)["0"]]


def layout(**entry):
    return [{**HALVES[0], **{name.replace("_", "-"): value for name, value in entry.items()}}]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tuning": {"power_limit": 250}, "persistence": False}, "needs persistence: true"),
        ({"tuning": {"ecc": True}, "persistence": False}, None),
        ({"tuning": {"ecc": True}, "driver": {"owner": "operator"}}, "needs a driver on the host"),
        ({"tuning": {"power_limit": 250}, "driver": {"owner": "external"}}, None),
        ({"tuning": {"compute_mode": "exclusive_process"}, "mig": HALVES}, "has no effect"),
        ({"mig": HALVES, "gpus": {"model": "H100 80GB", "count": 8}}, None),
        ({"mig": HALVES, "gpus": {"model": "H200"}}, "does not fit gpus.model: H200"),
        ({"mig": HALVES, "gpus": {"model": "L4"}}, "needs MIG"),
        ({"mig": layout(mig_devices={"3g.40gb": 3})}, "does not fit any GPU"),
        ({"mig": layout(mig_devices={"1g.10gb+me": 7})}, "more than one +me instance"),
        ({"mig": layout(mig_devices={"1g.10gb+me": 1, "1g.10gb": 6})}, None),
        ({"mig": layout(mig_devices={})}, "CUDA would see no device"),
        ({"mig": layout(devices=[4]), "gpus": {"count": 4}}, "names GPU 4"),
        ({"mig": HALVES, "driver": {"owner": "guest"}}, "needs a driver on the host"),
        ({"mig": HALVES, "kubernetes": {"mig_layout": "all-balanced"}}, "kubernetes.mig_layout"),
        ({"mig": HALVES, "cluster": OPERATOR}, "the GPU Operator's mig-manager"),
        ({"mig": HALVES, "cluster": {"platform": "mke"}}, "the GPU Operator's mig-manager"),
        ({"mig": HALVES, "cluster": WITHOUT_MIG_MANAGER}, None),
        ({"mig": HALVES, "cluster": OPERATOR, "kubernetes": {"exclude": True}}, None),
    ],
)
def test_what_is_refused_without_the_node(settings, words):
    node = Node(name="gpu01", **{"driver": {"version": "580"}, **settings}).with_owner_defaults()
    said = [text for name, text in rules.broken(node) if name.startswith(("mig", "tuning"))]
    assert [words in text for text in said] == ([True] if words else [])


def test_a_layout_is_shown_as_it_was_written_and_counts_as_intent():
    node = Node(name="gpu01", mig=HALVES)
    assert node.model_dump(mode="json")["mig"] == HALVES
    assert node.intent != Node(name="gpu01").intent == Node(name="gpu01", mig=[]).intent


def test_instances_are_placed_so_that_all_have_room():
    [geometry] = mig.geometries("A100 80GB")
    assert mig.placed({"2g.20gb": 2, "1c.3g.40gb": 2}, geometry) == (
        mig.GpuInstance("3g.40gb", 4, ("1c.3g.40gb", "1c.3g.40gb")),
        mig.GpuInstance("2g.20gb", 0),
        mig.GpuInstance("2g.20gb", 2),
    )


def test_compute_instances_of_two_sizes_share_a_gpu_instance_as_on_a_real_h200():
    [geometry] = mig.geometries("H200")
    captured = {"1c.3g.71gb": 1, "2c.3g.71gb": 1, "2g.35gb": 1, "1g.18gb": 2}
    shared, *others = mig.placed(captured, geometry)
    assert (shared.compute_instances, len(others)) == (("2c.3g.71gb", "1c.3g.71gb"), 3)
    assert not mig.fits({**captured, "1c.3g.71gb": 2}, geometry)


@pytest.mark.parametrize("typed", ["300W", "300 W", "300.00 W", "300w"])
def test_a_limit_may_have_its_unit(typed):
    assert Node(name="gpu01", tuning={"power_limit": typed}).tuning.power_limit == 300


def test_the_name_of_a_stock_layout_is_refused_with_an_example():
    with pytest.raises(ValueError, match="mig-parted's entries, such as"):
        Node(name="gpu01", mig="all-1g.10gb")


@pytest.mark.parametrize(("mebibytes", "whole"), [(81559, "7g.80gb"), (95830, "7g.94gb")])
def test_an_h100_is_told_from_its_like_by_its_memory(mebibytes, whole):
    assert whole in mig.nearest_in_memory(mig.geometries("H100"), mebibytes)


@pytest.fixture
def node_files(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FOLDER", str(tmp_path))
    monkeypatch.setattr(boot_unit, "UNITS", str(tmp_path))
    monkeypatch.setattr(boot_unit, "SCRIPTS", str(tmp_path))
    monkeypatch.setattr(boot_files, "boot_files", lambda: [str(tmp_path / "rc.local")])
    return tmp_path


def test_only_the_setting_or_a_discovery_has_boot_files_searched():
    plain, discovered = Node(name="gpu01"), Node(name="gpu01", is_being_discovered=True)
    assert "tuning" not in Probe.of(plain).options
    assert Probe.of(discovered).options["tuning"] == {"is_wanted": True}
    assert discovered.intent == plain.intent


def test_a_node_that_uses_neither_setting_is_asked_nothing(node_files, monkeypatch):
    monkeypatch.delattr(tuning_probe, "read_gpus")
    monkeypatch.delattr(tuning_probe, "other_setters")
    monkeypatch.delattr(mig_probe, "read_gpus")
    assert (tuning_probe.collect()["reading"], mig_probe.collect()["reading"]) == (None, None)


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("/usr/bin/nvidia-smi -i 0,1 -pl 250.0", {"power_limit": "250"}),
        ('nvidia-smi --power-limit="$WATTS"', {"power_limit": None}),
        ("nvidia-smi -pm 1 && nvidia-smi -c 3", {"compute_mode": "EXCLUSIVE_PROCESS"}),
        ("# nvidia-smi -pl 250", {}),
        ("nvidia-smi dmon -c 3", {}),
        ("nvidia-smi -L | grep -c GPU", {}),
    ],
)
def test_what_another_script_sets_at_boot(node_files, line, found):
    setters = setters_of(node_files / "rc.local", line)
    assert {setting: each["value"] for setting, each in setters.items()} == found


def setters_of(script, text, mode=0o755):
    script.write_text(text)
    script.chmod(mode)
    return tuning_probe.other_setters()


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("nvidia-smi -pl 250", None),
        ("nvidia-smi -i $n -pl 250", None),
        ("nvidia-smi -i 0 -pl 250; nvidia-smi -pl 250 --id=2,3", [0, 2, 3]),
        ("nvidia-smi -i 0 -pl 250\nnvidia-smi -i 1 -pl 300", [0]),
    ],
)
def test_which_gpus_another_script_sets(node_files, text, indices):
    assert setters_of(node_files / "rc.local", text)["power_limit"]["indices"] == indices


def test_an_rc_local_that_is_not_executable_sets_nothing(node_files):
    assert setters_of(node_files / "rc.local", "nvidia-smi -pl 250", mode=0o644) == {}


@pytest.mark.parametrize(
    ("line", "is_maker"),
    [
        ("After=nvidia-mig-manager.service", False),
        ("ExecStop=/usr/bin/nvidia-mig-parted apply -c all-disabled", False),
        ("ExecStart=/usr/bin/nvidia-mig-parted apply -c halves", True),
        ("ExecStart=/bin/sh -c '\\\n  nvidia-smi mig -cgi 9,9 -C'", True),
    ],
)
def test_only_a_command_that_a_unit_starts_makes_instances(node_files, monkeypatch, line, is_maker):
    unit = node_files / "site.service"
    unit.write_text(line)
    monkeypatch.setattr(boot_files, "boot_files", lambda: [str(unit)])
    monkeypatch.setattr(mig_probe, "read_gpus", dict)
    assert mig_probe.collect(is_wanted=True)["has_other_maker"] == is_maker


def test_what_was_kept_for_a_driver_that_has_been_removed_is_forgotten():
    gpu, unread = "0000:17:00.0", {"gpus": {}, "error": "the driver is not loaded"}
    kept = {"layout": {"7g.80gb": 1}, "before": None, "instances": [{"profile": "7g.80gb"}]}
    limit = {"power_limit": {gpu: {"value": "250", "before": "300"}}}
    node, facts, _ = planned(
        {
            "smi": Replacement("exactly", {"holders": {}}),
            "mig": {"record": {gpu: kept}, "reading": {**unread, "stale_specs": []}},
            "tuning": {"record": limit, "reading": unread},
        }
    )

    def left_over(facts):
        return [
            each.id for part in (mig_assess, tuning_assess) for each in part.assess(node, facts)
        ]

    assert left_over(facts) == []
    removed = replace(facts, driver=replace(facts.driver, library=None))
    assert left_over(removed) == ["mig.left_over", "tuning.left_over"]


def test_a_gpu_that_answers_with_an_error_has_no_reading(monkeypatch):
    table = (
        "index, pci.bus_id, power.limit [W], ecc.mode.current\n"
        "0, 00000000:17:00.0, 700.00 W, [N/A]\n1, 00000000:27:00.0, [Unknown Error], Enabled\n"
    )
    monkeypatch.setattr(gpus_probe.os.path, "exists", lambda path: True)
    monkeypatch.setattr(gpus_probe, "run", lambda argv, seconds: Output(0, table, ""))
    gpus, error = gpus_probe.query_by_address(["power.limit", "ecc.mode.current"])
    reading = {"index": "0", "power.limit": "700.00 W", "ecc.mode.current": None}
    assert gpus == {"0000:17:00.0": reading}
    assert "[Unknown Error]" in error


@pytest.mark.parametrize(
    ("names", "is_stale"),
    [
        (['"0:0"', '"0:1"', *UUIDS, "all"], False),
        (['"0:0"', '"0:1"', UUIDS[0], "MIG-0badcafe", "all"], True),
        (["mig0:0", "mig0:1"], False),
        (['"0"', "all"], True),
    ],
)
def test_a_cdi_spec_is_judged_by_its_devices(node_files, names, is_stale):
    spec = node_files / "nvidia.yaml"
    spec.write_text("".join(f"- name: {name}\n" for name in names))
    assert mig_probe._is_stale(str(spec), gpus_probe.mig_devices(LISTING)) == is_stale


def test_a_masked_unit_stays_masked(node_files):
    mask = node_files / boot_unit.MIG.unit
    (node_files / "null").touch()
    mask.symlink_to(node_files / "null")
    assert boot_unit.MIG.fault("exit").endswith("is masked")
    with pytest.raises(Failure, match="unmask it"):
        boot_unit.MIG.write("exit")
    boot_unit.MIG.write(None)
    assert (mask.read_text(), boot_unit.MIG.fault(None)) == ("", "")


@pytest.mark.parametrize(("at_boot", "described"), [("300", 300), (None, 300), ("200", None)])
def test_a_limit_is_adopted_only_if_a_boot_sets_it(at_boot, described):
    setters = {"power_limit": {"path": "/etc/rc.local", "value": at_boot}}
    _, facts, _ = planned({"tuning": {"other_setters": setters}})
    assert discover.settings(facts).get("tuning.power_limit") == described


@pytest.mark.parametrize(
    ("maker", "has_manager", "described"),
    [("/etc/rc.local", False, HALVES), (None, False, None), ("/etc/rc.local", True, None)],
)
def test_a_layout_is_adopted_only_if_a_script_makes_it(maker, has_manager, described):
    smi = {
        "query": {"out": Replacement("edit", ["Enabled, Disabled", "Enabled, Enabled"])},
        "instances": "".join(f"GPU {n}: A100\n  MIG 3g.40gb\n  MIG 3g.40gb\n" for n in range(4)),
        "instances_maker": maker,
    }
    _, facts, _ = planned({"smi": smi, "mig": {"has_manager": has_manager}})
    assert discover.settings(facts).get("mig") == described


def test_with_mig_set_the_instances_are_listed_once_and_known_to_both_components(monkeypatch):
    table = "index, pci.bus_id, mig.mode.current\n0, 00000000:17:00.0, Enabled\n"
    listings = []

    def nvidia_smi(argv, seconds):
        if argv[1:] == ["-L"]:
            listings.append(argv)
            return Output(0, LISTING, "")
        return Output(0, table, "")

    for module in (gpus_probe, mig_probe):
        monkeypatch.setattr(module, "run", nvidia_smi)
    monkeypatch.setattr(mig_probe, "specs", dict)
    monkeypatch.setattr(gpus_probe, "read", lambda path: "NVRM version: 590.48.01")
    monkeypatch.setattr(gpus_probe, "_all_answer", lambda answer: True)
    monkeypatch.setattr(gpus_probe, "boot_file_with", lambda pattern, but: None)
    monkeypatch.setattr(gpus_probe.gpu_users, "holders", dict)
    options = Probe.of(Node(name="gpu01", mig=HALVES)).options
    with monkeypatch.context() as loaded:
        loaded.setattr(gpus_probe.os.path, "exists", lambda path: True)
        probe = {"smi": gpus_probe.smi(**options["smi"]), "mig": {"reading": mig_probe.read_gpus()}}
    _, facts, _ = planned(probe)
    assert len(listings) == 1
    assert facts.gpus.smi.mig_instances == {0: ("1c.3g.71gb", "2g.35gb")}
    assert facts.mig.gpus["0000:17:00.0"].layout == {"1c.3g.71gb": 1, "2g.35gb": 1}
