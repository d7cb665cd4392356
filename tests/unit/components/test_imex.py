"""IMEX's domains in an inventory, its package, its table, and domains that were built by hand."""

import pytest

from provisioner.adopt import mirrors
from provisioner.components.imex import discover
from provisioner.components.imex.table import parse_table
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from tests.beds import reference
from tests.cases.healthy import planned
from tests.cases.test_cases import CASES
from tests.unit.components.test_companions import APT, V570, V595, running
from tests.unit.components.test_driver import FLAT
from tests.unit.components.test_red_hat import CDN, OLD, RedHat
from tests.unit.updating import Updatable
from tests.unit.world import DRIVER, World, find, ids, installs, ubuntu_driver

LATER = "580.200.01"
CONNECTED = CASES["imex: a connected domain, whoever set it up"]["probe"]
DOMAIN = {"domain": "a", "nodes": ["10.0.0.1", "10.0.0.2"]}
HOST_MANAGED = "{env: [{name: IMEX_MODE, value: hostManaged}]}"


@pytest.fixture
def read(tmp_path):
    def inventory(nodes, more=""):
        path = tmp_path / "inventory.yaml"
        defaults = '{driver: {version: "580"}, imex: {domain: a}}'
        path.write_text(f"defaults: {defaults}\nnodes: {{{nodes}}}\n{more}")
        return load(path)

    return inventory


def test_the_list_has_every_member_whatever_its_state_or_its_place_in_the_file(read):
    first, second = "x: {address: 10.0.0.10}", "y: {address: gw, imex: {address: 10.0.0.9}%s}"
    before = read(f"{first}, {second % ''}, z: {{imex: {{domain: b}}}}").nodes
    after = read(f"{second % ', out_of_service: RMA'}, {first}").nodes
    assert before["x"].imex.nodes == after["x"].imex.nodes == ("10.0.0.9", "10.0.0.10")
    assert before["x"].intent == after["x"].intent != read(first).nodes["x"].intent
    assert [member.name for member in before["x"].imex_domain.members] == ["x", "y"]
    assert before["z"].imex.nodes == ("z",)


@pytest.mark.parametrize(
    ("nodes", "more", "message"),
    [
        ("x: {imex: {address: 10.0.0.300}}", "", "must be an IP address or a host name"),
        ("x: {imex: {address: 'h:50000'}}", "", "without a port"),
        ("x: {imex: {address: 0.0.0.0}}", "", "other nodes can reach"),
        ("x: {imex: {address: localhost.localdomain}}", "", "other nodes can reach"),
        ('x: {imex: {address: "fe80::1%a\\nb"}}', "", "must not name an interface"),
        ("x: {imex: {address: '::ffff:10.0.0.1'}}", "", "a plain IPv4 address"),
        ("x: {address: 127.0.0.1}", "", "no peer can reach 127.0.0.1"),
        ("'x[1:2]': {imex: {address: 10.0.0.1}}", "", "is 10.0.0.1, as for x1"),
        ("x: {imex: {nodes: [x, X]}}", "", "has x twice"),
        ("x: {imex: {nodes: [y]}}", "", "which imex.nodes does not list"),
        ("x: {imex: {nodes: [x, y]}}, y: {imex: {nodes: [y, x]}}", "", "the same as for x"),
        ("x: {}, y: {driver: {version: '595'}}", "", "connect only with one version"),
        ("x: {}, y: {driver: {options: {NVreg_ImexChannelCount: 64}}}", "", "the same as for x"),
        ("x: {}, y: {imex: {daemon: dra}}", "", "the daemon of only one"),
        ("x: {imex: {domain: null, address: y}}", "", "needs imex.domain"),
        ("x: {driver: {owner: operator}}", "", "driver.owner is operator"),
        ("x: {imex: {daemon: host}}", "cluster: {allocation: dra}", "would compete"),
        ("x: {imex: {nodes: [x]}}", "cluster: {allocation: dra}", "has no effect"),
        (
            "x: {}",
            "cluster:\n  allocation: dra\n  operator:\n    values:\n      draDriver:\n"
            f"        computeDomains:\n          kubeletPlugin: {HOST_MANAGED}",
            "with the gate HostManagedIMEXDaemon",
        ),
    ],
)
def test_nonsense_is_refused_offline(read, nodes, more, message):
    with pytest.raises(InventoryError) as refused:
        read(nodes, more)
    assert any(message in problem.message for problem in refused.value.problems)


def test_a_branch_goes_with_one_of_its_versions_and_a_tray_that_is_away_with_any(read):
    away = "z: {driver: {version: '570'}, out_of_service: RMA}"
    nodes = read(f"x: {{}}, y: {{driver: {{version: {DRIVER}}}}}, {away}").nodes
    assert nodes["x"].imex.nodes == ("x", "y", "z")


def test_the_mirror_gets_each_repositorys_name(read):
    inventory = read("x: {os: ubuntu-24.04}, y: {os: rocky-9.6}")
    packages = mirrors.needed(inventory, inventory.managed)["packages"]
    assert [line for line in packages if "imex" in line] == [
        "rocky-9 nvidia-imex",
        "ubuntu-24.04 nvidia-imex",
        "ubuntu-24.04 nvidia-imex-580",
    ]


def test_the_captured_table_is_read_whole():
    text = reference("gpu-host-samples/imex-ctl-N-up.txt").read_text()
    table = parse_table(text)
    assert [peer.address for peer in table] == [f"192.0.2.{n}" for n in range(10, 28)]
    assert {(peer.is_ready, peer.version, peer.links) for peer in table} == {
        (True, "570.172", ("C",) * 18)
    }
    assert parse_table(text.rsplit("      17 ", 1)[0]) == ()


def tray(world, our_packages=()):
    service = {**CONNECTED["imex"]["service"], "unit": None, "table": None, "nodes": []}
    world.raw["imex"] = {"our_packages": list(our_packages), "record": {}, "service": service}
    return world


def transaction(plan):
    return next(change.fix for change in plan.changes if change.fix.step == "transact")


def test_it_comes_with_the_driver_and_only_a_version_that_has_it_will_do():
    world = tray(World()).offer(ubuntu_driver(LATER)).offer(ubuntu_driver(DRIVER))
    world.offer({"linux-headers-6.8.0-90-generic": "6.8.0-90"})
    assert "imex.unavailable" in ids(world.plan(imex=DOMAIN, driver={"source": "distro"}))
    fix = transaction(world.offer({"nvidia-imex-580": f"{DRIVER}-1"}).plan(imex=DOMAIN))
    assert f"nvidia-imex-580={DRIVER}-1" in fix.operations
    assert "nvidia-imex-580" in fix.hold
    assert fix.claims == {"imex": ["nvidia-imex-580"]}


def test_it_is_no_reason_to_change_the_driver():
    world = tray(World().converged()).offer(ubuntu_driver(LATER))
    world.offer({"nvidia-imex-580": f"{LATER}-1", "linux-headers-6.8.0-90-generic": "6.8.0-90"})
    plan = world.plan(imex=DOMAIN)
    assert f"only with driver {LATER}" in find(plan, "imex.missing").summary
    assert plan.changes == []


@pytest.mark.parametrize(("version", "name"), [(V570, "nvidia-imex-570"), (DRIVER, "nvidia-imex")])
def test_nvidias_rpm_loses_its_branch_at_580(version, name):
    names = "nvidia-driver-cuda kmod-nvidia-open-dkms"
    world = tray(running(RedHat().headers(OLD, CDN), names, version, "-1.el9"))
    offers = dict.fromkeys([*names.split(), name], f"3:{version}-1.el9")
    world.offer(offers, index="provisioner-cuda")
    plan = world.plan(imex=DOMAIN, driver={"version": version[:3]}, persistence=False)
    assert installs(plan) == {name}


@pytest.mark.parametrize("ours", [[], ["nvidia-imex-570"]])
def test_a_change_of_driver_warns_of_an_unmanaged_peer_and_keeps_the_owner_of_the_package(
    read, ours
):
    world = tray(running(World(), APT[V570], V570), ours)
    world.offer(dict.fromkeys(APT[V595].split(), f"{V595}-1"), index=FLAT)
    domain = read("x: {}, y: {managed: false}").nodes["x"].imex_domain
    settings = {"driver": {"version": "595", "source": "nvidia"}, "persistence": False}
    plan = world.plan(imex=DOMAIN, imex_domain=domain, **settings)
    assert f"split until all have driver {V595}" in find(plan, "imex.split").summary
    assert transaction(plan).claims == ({"imex": ["nvidia-imex"]} if ours else {})


def test_peers_that_are_not_in_the_inventory_are_split_off_too():
    world = tray(running(World(), APT[V570], V570))
    world.offer(dict.fromkeys(APT[V595].split(), f"{V595}-1"), index=FLAT)
    plan = world.plan(imex=DOMAIN, driver={"version": "595", "source": "nvidia"}, persistence=False)
    assert "imex.split" in ids(plan, "warning")


def test_an_update_waits_for_its_imex_and_then_takes_it_along(read):
    world = tray(Updatable().publish_driver(LATER, 90), ["nvidia-imex-580"])
    world.installed["nvidia-imex-580"] = f"{DRIVER}-1"
    settings = {"imex": DOMAIN, "imex_domain": read("x: {}, y: {}").nodes["x"].imex_domain}
    early = world.update("driver", **settings)
    assert "transact" not in [change.fix.step for change in early.changes]
    assert any("no successor for nvidia-imex-580" in each.summary for each in early.findings)
    plan = world.offer({"nvidia-imex-580": f"{LATER}-1"}).update("driver", **settings)
    assert f"nvidia-imex-580={LATER}-1" in transaction(plan).operations
    assert "imex.split" not in ids(plan, "warning")


@pytest.mark.parametrize("ours", [[], ["nvidia-imex-580"]])
def test_only_our_package_goes_with_the_setting(ours):
    world = tray(World().converged(), ours)
    world.installed["nvidia-imex-580"] = f"{DRIVER}-1"
    plan = world.plan(pin=False)
    removals = [
        change.fix.request.remove for change in plan.changes if change.fix.step == "transact"
    ]
    assert removals == ([("nvidia-imex-580",)] if ours else [])


def hand_built(own, **service):
    """The facts of the node with this number, in the connected domain of three."""
    working = CONNECTED["imex"]["service"]
    table = {"error": "", "out": working["table"]["out"].replace("*", "-", 1).replace("*", " ")}
    service = {**working, "table": table, "own_addresses": [f"10.0.0.{own}"], **service}
    return planned({**CONNECTED, "imex": {"service": service}})[1]


def test_discovery_groups_hosts_by_their_lists():
    hosts = {f"h{own}": hand_built(own) for own in (1, 2, 3)}
    found = discover.domains({**hosts, "plain": planned()[1]})
    assert found.settings == {
        f"h{own}": {"imex.domain": "domain-1", "imex.address": f"10.0.0.{own}"} for own in (1, 2, 3)
    }
    assert found.notes == []


OLDER_DAEMON = CONNECTED["imex"]["service"]["table"]["out"].replace(DRIVER, "580.95.05")


@pytest.mark.parametrize(
    "service",
    [
        {"nodes": ["10.0.0.2", "10.0.0.1", "10.0.0.3"]},
        {"nodes": ["10.0.0.1", "10.0.0.2", "10.0.0.4"]},
        {"table": {"error": "", "out": OLDER_DAEMON}},
    ],
)
def test_discovery_adopts_no_daemon_that_apply_would_restart(service):
    found = discover.domains({"h1": hand_built(1, **service)})
    assert found.settings == {}
    assert "would have to change it" in found.notes[0]


def test_discovery_keeps_a_peer_that_is_not_among_the_hosts_and_says_so():
    disabled = {**CONNECTED["imex"]["service"]["unit"], "UnitFileState": "disabled"}
    found = discover.domains({"h1": hand_built(1), "h2": hand_built(2, unit=disabled)})
    assert list(found.settings) == ["h1"]
    assert found.settings["h1"]["imex.nodes"] == ["10.0.0.1", "10.0.0.2", "10.0.0.3"]
    assert "h2 runs IMEX" in found.notes[0]
    assert "lists 10.0.0.2, 10.0.0.3" in found.notes[1]
