import json
import subprocess

import pytest
import yaml
from click.testing import CliRunner

from provisioner.adopt import compose, discover
from provisioner.cli import main
from provisioner.components.slurm import discover as slurm
from provisioner.inventory.load import load
from provisioner.plan.plan import assess
from tests.beds import reference
from tests.nodes.fleet import PROVISIONER
from tests.unit.world import World

HOSTS = """\
[gpu]
gpu[01:02] ansible_password=inline-secret
odd ansible_host="{{ lookup('pipe', 'touch evaluated') }}" ansible_port=2222
[workers:children]
gpu
[other]
login
[all:vars]
ansible_ssh_common_args='-o ProxyCommand="ssh -q -p 2200 -W %h:%p ana@jump.example.com"'
"""


@pytest.fixture
def imported(tmp_path):
    def run(source, *argv):
        """In a process of its own, since Ansible reads its settings once."""
        command = [*PROVISIONER, "import", source, "-i", "new.yaml", *argv]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.stderr, None if done.returncode else load(tmp_path / "new.yaml").nodes

    return run


@pytest.mark.parametrize("number", range(1, 14))
def test_hosts_addresses_and_groups_are_ansibles_own(imported, number):
    [folder] = reference("inventories").glob(f"{number:02}-*")
    expected = json.loads((folder.parent / f"expected/{folder.name}.json").read_text())
    variables = expected.pop("_meta")["hostvars"]

    def members(name):
        group = expected.get(name, {})
        return {
            *group.get("hosts", ()),
            *(h for c in group.get("children", ()) for h in members(c)),
        }

    said, nodes = imported(
        next(path for path in folder.iterdir() if path.is_file()), "--group", "all"
    )
    if not members("all"):
        assert (nodes, "lists no host" in said) == (None, True)
        return
    groups = expected.keys() - {"all", "ungrouped"}
    assert {name: (node.address, {*node.group}) for name, node in nodes.items()} == {
        name: (
            variables.get(name, {}).get("ansible_host", name),
            {g for g in groups if name in members(g)},
        )
        for name in members("all")
    }
    assert {name for name, node in nodes.items() if node.slurm} == members("slurm-node")
    assert "EXAMPLE-NOT" not in said + repr(nodes)


def test_secrets_are_dropped_and_nothing_is_evaluated_or_overwritten(imported, tmp_path):
    (tmp_path / "hosts").write_text(HOSTS)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/gpu.yml").write_text("nvidia_driver_branch: 570\n")
    assert "one of all, gpu, other, workers" in imported("hosts")[0]
    said, nodes = imported("hosts", "--group", "workers")
    assert (
        "secret ansible_password was dropped" in said,
        "ansible_host is a template" in said,
    ) == (1, 1)
    assert "inline-secret" not in said + (tmp_path / "new.yaml").read_text()
    assert (list(nodes), nodes["odd"].ssh.port) == (["gpu01", "gpu02", "odd"], 2222)
    assert (nodes["odd"].ssh.bastion, nodes["odd"].driver.version) == (
        "ana@jump.example.com:2200",
        "570",
    )
    assert "never overwritten" in imported("hosts", "--group", "gpu")[0]
    assert not (tmp_path / "evaluated").exists()
    assert (
        "provisioner import" in CliRunner().invoke(main, ["check", "-i", tmp_path / "hosts"]).stderr
    )


def test_a_script_runs_only_when_asked(imported, tmp_path):
    listing = json.dumps({"gpu": ["a"], "_meta": {"hostvars": {}}})
    (tmp_path / "cloud").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\necho '{listing}'\n")
    (tmp_path / "cloud").chmod(0o755)
    assert "--run-scripts" in imported("cloud", "--group", "gpu")[0]
    assert not (tmp_path / "ran").exists()
    assert list(imported("cloud", "--group", "gpu", "--run-scripts")[1]) == ["a"]


def test_k0sctl(imported, tmp_path):
    hosts = [{"role": "controller", "ssh": {"address": "192.0.2.1", "port": 1}}]
    hosts.append({"role": "controller+worker", "ssh": {"address": "192.0.2.1", "port": 2}})
    hosts[1] |= {"installFlags": ["--kubelet-root-dir=/var/lib/kubelet"], "hooks": {}}
    document = {"apiVersion": "k0sctl.k0sproject.io/v1beta1", "spec": {"hosts": hosts}}
    (tmp_path / "k0sctl.yaml").write_text(yaml.safe_dump(document))
    [node] = imported("k0sctl.yaml", "--group", "worker")[1].values()
    assert (node.address, node.ssh.port, node.ssh.user) == ("192.0.2.1", 2, "root")
    assert (node.runtime.kind, node.kubelet_root) == ("k0s", "/var/lib/kubelet")


@pytest.mark.parametrize(
    "platform", ["plain", "kamiwaza", "mke", "kubevirt", "edera", "openshift", "slurm"]
)
def test_a_starter_is_valid_and_overwrites_nothing(tmp_path, platform):
    where = ["-i", tmp_path / "inventory.yaml"]
    commands = (["init", "--platform", platform], ["validate"], ["mirror-list"], ["init"])
    assert [CliRunner().invoke(main, [*argv, *where]).exit_code for argv in commands] == [
        0,
        0,
        0,
        2,
    ]


def test_like_nodes_are_grouped_and_each_is_left_as_it_is(tmp_path):
    worlds = {f"a{n}": World().converged() for n in (1, 2, 3)}
    worlds["lazy"] = World().converged().load(mode="Disabled")
    worlds["runfile"] = World().converged()
    worlds["runfile"].raw["driver"]["uninstaller"] = True
    worlds |= {f"h{n}": World(devices=["2330"] * 8).converged().load(name="H100") for n in (1, 2)}
    facts = {name: world.facts() for name, world in worlds.items()}
    described = {name: discover.settings(own) for name, own in facts.items()}
    text = compose.inventory(
        described, [], {name: discover.group_name(own) for name, own in facts.items()}
    )
    assert list(yaml.safe_load(text)["groups"]) == ["a100", "h100"]
    assert "  a[1:3]: {group: a100}\n" in text
    (tmp_path / "inventory.yaml").write_text(text)
    for name, node in load(tmp_path / "inventory.yaml").nodes.items():
        assert [c for c in assess(node, facts[name]).changes if c.disruption] == []


@pytest.mark.parametrize("in_slurm", ["gpu01", "n001"])
def test_a_slurm_node_is_discovered_with_its_name(in_slurm):
    world = World().converged()
    assert slurm.settings("gpu01.example.com", world.facts()) == {}
    world.raw["slurm"] = {"is_running": True, "is_enabled": True, "names": [in_slurm]}
    found = slurm.settings("gpu01.example.com", world.facts())
    assert found.pop("slurm.via") == "node"
    assert found == ({} if in_slurm == "gpu01" else {"slurm.node_name": "n001"})


def test_the_mirror_list_has_every_kind(tmp_path):
    where = ["-i", tmp_path / "inventory.yaml"]
    CliRunner().invoke(main, ["init", "--platform", "kamiwaza", *where])
    found = json.loads(CliRunner().invoke(main, ["mirror-list", "--json", *where]).stdout)
    assert "https://nvidia.github.io/libnvidia-container/stable/deb" in found["repositories"]
    assert "ubuntu-24.04 linux-modules-nvidia-580-server-open-*" in found["packages"]
    assert "https://helm.ngc.nvidia.com/nvidia gpu-operator v26.7.1" in found["charts"]
    assert {"docker.io/library/ubuntu:24.04", "nvcr.io/nvidia/gpu-operator:v26.7.1"} <= {
        *found["images"]
    }


def test_dcgm_needs_nvidias_repository_whatever_the_drivers_source(tmp_path):
    (tmp_path / "inventory.yaml").write_text(
        "defaults: {os: ubuntu-24.04, driver: {version: '580', source: distro}}\n"
        "nodes: {gpu01: {dcgm: {enabled: true, exporter: true}}}\n"
    )
    argv = ["mirror-list", "--json", "-i", tmp_path / "inventory.yaml"]
    found = json.loads(CliRunner().invoke(main, argv).stdout)
    assert any(url.endswith("/cuda/repos/ubuntu2404") for url in found["repositories"])
    parts = {name.partition("gpu-manager-")[2] for name in found["packages"]} - {""}
    assert parts == {"4-core", "4-cuda12", "4-cuda13", "4-proprietary", "exporter"}


def test_a_mirror_of_an_earlier_inventory_is_named():
    world = World().converged()
    assert discover.mirrors(world.facts()) == set()
    for name, host in (("provisioner-toolkit", "mirror"), ("theirs", "other")):
        line = f"deb https://{host}.example.com/deb /\n"
        world.raw["packages"]["sources"][f"/etc/apt/sources.list.d/{name}.list"] = line
    assert discover.mirrors(world.facts()) == {"https://mirror.example.com/deb"}
