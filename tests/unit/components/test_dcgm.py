"""Which of DCGM's packages come and go, the rules of its settings, and what the probe asks."""

import copy
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import pytest

from provisioner.components.dcgm import discover, names, probe, removal, rules
from provisioner.components.node import Node
from provisioner.model.finding import Disruption
from tests.unit.world import HEALTHY, World, find, ids, installs, ubuntu_driver, unit

OLD, NEW = "1:4.5.2-1", "1:4.7.0-2"
CORE, PROPRIETARY, EXPORTER = names.CORE, names.PROPRIETARY, names.EXPORTER
CUDA12, CUDA13 = names.variant(12), names.variant(13)
A100, V100 = 0x20B5, 0x1DB4
ENGINE = "nvidia-dcgm.service"
ON = {"enabled": True}


def world_with(installed=(), ours=(), version=OLD, running=False, converged=True):
    world = World().converged() if converged else World()
    for each in (OLD, NEW):
        world.offer(
            dict.fromkeys([CORE, PROPRIETARY, CUDA12, CUDA13, "libdcgm"], each), index="cuda"
        )
    world.offer({EXPORTER: "4.8.2-1"}, index="cuda")
    world.installed |= dict.fromkeys([*installed, *ours], version)
    state = unit(ENGINE) if running else unit(ENGINE, "disabled", "inactive")
    world.raw["dcgm"] = copy.deepcopy(HEALTHY["dcgm"]) | {
        "our_packages": list(ours),
        "units": {ENGINE: state} if installed or ours else {},
        "engine": {"error": "", "gpus": ["00000000:01:00.0", "00000000:02:00.0"]},
        "exporter": {"is_asked": True, "error": "port 9400 does not answer"},
    }
    return world


def transaction(plan):
    [fix] = [change.fix for change in plan.changes if change.fix.step == "transact"]
    return fix


@pytest.mark.parametrize(
    ("branch", "devices", "expected"),
    [
        (470, [V100], [11]),
        (535, [A100], [12]),
        (570, [V100], [12]),
        (580, [A100], [13]),
        (580, [0x1EB8], [13]),
        (580, [V100], [12, 13]),
        (580, [A100, 0x15F8], [12, 13]),
        (610, [A100], [13]),
    ],
)
def test_the_variants_suit_the_driver_and_the_gpus(branch, devices, expected):
    assert names.variants(branch, devices) == [names.variant(major) for major in expected]


def test_a_bare_node_gets_the_newest_dcgm_in_the_drivers_transaction():
    world = world_with(converged=False).offer(ubuntu_driver("580.178.04"))
    world.offer_prebuilt(world.kernel)
    plan = world.plan(dcgm={"enabled": True, "exporter": True})
    assert installs(plan) >= {"libnvidia-compute-580-server", CORE, CUDA13, PROPRIETARY, EXPORTER}
    assert f"{CORE}={NEW}" in transaction(plan).operations
    assert transaction(plan).claims == {"dcgm": [CORE, CUDA13, PROPRIETARY, EXPORTER]}
    assert "run_dcgm" not in [change.fix.step for change in plan.changes]


def test_anothers_dcgm_keeps_its_version_and_stays_theirs():
    fix = transaction(world_with([CORE, "libdcgm"], running=True).plan(dcgm=ON))
    assert fix.operations == (f"{CUDA13}={OLD}",)
    assert fix.request.prefer["libdcgm"] == OLD
    assert fix.claims == {"dcgm": [CUDA13]}


def test_what_dcgm_brings_along_is_ours_and_nothing_else_in_the_transaction():
    world = world_with()
    world.solution = [f"libdcgm={NEW}", "lshw=02.19", f"{CUDA12}={NEW}"]
    assert transaction(world.plan(dcgm=ON)).claims["dcgm"] == [CORE, CUDA13, PROPRIETARY, "libdcgm"]


def test_a_dcgm_that_is_older_than_the_variant_is_not_upgraded():
    plan = world_with([CORE, CUDA12], version="1:4.2.3-1", running=True).plan(dcgm=ON)
    assert "4.2.3" in find(plan, "dcgm.unavailable").summary and not plan.changes


@pytest.mark.parametrize("level", [0, 1])
def test_a_new_branch_waits_for_its_variant_only_if_diagnostics_must_pass(level):
    world = world_with([CORE, CUDA13], version="1:4.2.3-1", running=True)
    world.offer(ubuntu_driver("570.195.03"))
    plan = world.plan(dcgm=ON, driver={"version": "570"}, health={"diagnostics": level})
    assert find(plan, "dcgm.unavailable").blocks == bool(level)


def test_dcgm_3_is_judged_by_its_engine_alone():
    assert ids(world_with([names.VERSION_3], running=True).plan(dcgm=ON)) == []


def test_the_variant_changes_in_the_transaction_that_changes_the_branch():
    world = world_with(ours=[CORE, CUDA13], running=True).offer(ubuntu_driver("570.211.01"))
    world.offer_prebuilt(world.kernel, "570.211.01", "570-server-open")
    fix = transaction(world.plan(dcgm=ON, driver={"version": "570"}))
    assert {f"{CUDA12}={OLD}", f"{CUDA13}-"} <= set(fix.operations)
    assert any(item.startswith("libnvidia-compute-570-server=") for item in fix.operations)


def test_our_packages_go_only_once_their_service_has_stopped():
    [change] = world_with(ours=[CORE, CUDA13], running=True).plan().changes
    assert (change.fix.stop, change.fix.disable) == ((ENGINE,), (ENGINE,))
    assert change.disruption == Disruption.RESTART
    fix = transaction(world_with(ours=[CORE, CUDA13]).plan(driver={"owner": "external"}))
    assert (fix.operations, fix.owes_reboot) == ((f"{CORE}-", f"{CUDA13}-"), False)


def test_what_someone_has_built_on_or_held_stays():
    world = world_with([EXPORTER], ours=[CORE, CUDA13], running=True)
    [change] = world.plan().changes
    assert (change.fix.stop, change.fix.disown) == ((), (CORE,))
    world = world_with(ours=[CORE, CUDA13], running=True)
    world.held.add(CUDA13)
    [change] = world.plan().changes
    assert (change.fix.stop, change.fix.disown) == ((), (CORE, CUDA13))


def test_a_part_that_the_site_names_itself_stays():
    node = Node(name="gpu01", driver={"version": "580"}, packages=[CUDA13])
    [finding] = removal.assess(node, world_with(ours=[CORE, CUDA13]).facts())
    assert finding.fix.disown == (CORE, CUDA13)


def test_a_removal_takes_no_other_package_with_it():
    world = world_with(ours=[CORE])
    world.solution = ["slurm-dcgm-plugin-"]
    assert "slurm-dcgm-plugin" in find(world.plan(), "packages.removes").summary


@pytest.mark.parametrize(
    ("installed", "users", "expected"),
    [
        ([CORE, CUDA13], ["nv-hostengine", "dcgm-exporter"], ["dcgm.enabled", "dcgm.exporter"]),
        ([CORE, CUDA13], ["nv-hostengine"], ["dcgm.enabled"]),
        ([CORE, CUDA13], [], []),
        ([CORE], ["nv-hostengine"], []),
    ],
)
def test_only_a_complete_dcgm_is_adopted(installed, users, expected):
    world = world_with(installed)
    world.raw["dcgm"]["at_boot"] = [ENGINE, "nvidia-dcgm-exporter.service"]
    world.raw["smi"]["holders"] = {str(pid): name for pid, name in enumerate(users)}
    assert list(discover.settings(world.facts())) == expected


def operator(**values):
    return {"cluster": {"operator": {"version": "v26.3.0", "values": values}}}


@pytest.mark.parametrize(
    ("settings", "refused"),
    [
        ({}, []),
        ({"dcgm": {"exporter": True}}, ["dcgm.exporter"]),
        ({"driver": {"owner": "external"}}, []),
        ({"driver": {"owner": "operator"}}, ["dcgm.enabled"]),
        ({"driver": {"owner": "guest"}}, ["dcgm.enabled"]),
        ({"cluster": {"sandbox": "kubevirt"}}, ["dcgm.enabled"]),
        (operator(), ["dcgm.exporter"]),
        (operator() | {"dcgm": ON}, []),
        (operator() | {"kubernetes": {"exclude": True}}, []),
        (operator(dcgmExporter={"enabled": False}), []),
        (operator(dcgm={"enabled": True}), ["dcgm.enabled"]),
    ],
)
def test_what_would_fight_is_refused(settings, refused):
    node = Node(name="gpu01", **{"dcgm": {"enabled": True, "exporter": True}, **settings})
    assert [setting for setting, _ in rules.broken(node)] == refused


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (200, b'DCGM_FI_DEV_SM_CLOCK{gpu="0", UUID="GPU-604ac76c"} 139\n', ""),
        (200, b"# HELP DCGM_FI_DEV_SM_CLOCK SM clock frequency (in MHz).\n", "no metric of a GPU"),
        (500, b"internal server error\n", "status 500"),
    ],
)
def test_the_exporter_is_asked_on_the_port_of_its_unit(status, body, error, monkeypatch):
    class Exporter(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 %d \r\n\r\n%s" % (status, body))

    with TCPServer(("127.0.0.1", 0), Exporter) as server:
        command = f"/usr/bin/dcgm-exporter --address :{server.server_address[1]}"
        monkeypatch.setattr(probe.units, "exec_lines", lambda unit: ["", command])
        threading.Thread(target=server.handle_request, daemon=True).start()
        reply = probe.ask_exporter("nvidia-dcgm-exporter.service")
    assert reply["is_asked"] and error in reply["error"] and bool(reply["error"]) == bool(error)


@pytest.mark.parametrize("options", ["-a 192.0.2.7:9400", "--web-config-file=/etc/tls.yml"])
def test_an_exporter_off_the_loopback_or_behind_tls_is_not_asked(options, monkeypatch):
    monkeypatch.setattr(probe.units, "exec_lines", lambda unit: [f"dcgm-exporter {options}"])
    monkeypatch.setattr(probe, "_scrape", lambda host, port: pytest.fail("it was asked"))
    assert probe.ask_exporter("dcgm-exporter.service") == {"is_asked": False, "error": ""}


@pytest.mark.parametrize(("pin", "is_warned"), [(False, True), (True, False)])
def test_a_driver_that_nothing_holds_is_warned_of_nvidias_repository(pin, is_warned):
    world = world_with()
    world.held.clear()
    plan = world.plan(dcgm=ON, driver={"owner": "external"}, pin=pin)
    assert CORE in installs(plan)
    assert ("dcgm.repository" in [finding.id for finding in plan.findings]) == is_warned
