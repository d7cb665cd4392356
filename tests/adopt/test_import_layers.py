"""`import` of an Ansible inventory in layers, held to what the real ansible-inventory gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from provisioner.inventory.live import ssh_arguments
from provisioner.inventory.load import load
from tests.nodes.fleet import PROVISIONER

ANSIBLE_INVENTORY = Path(sys.executable).with_name("ansible-inventory")
# A site's own layer over one that several sites share.
APPLIANCE = {
    "common/inventory/groups": "[compute]\n[gpu:children]\ncompute\n",
    "common/inventory/group_vars/all/main.yml": "ansible_user: rocky\nnvidia_driver_branch: 570",
    "site/inventory/hosts": "[compute]\nnode-0\nnode-1\n[login]\nlogin-0\n",
    "site/inventory/group_vars/compute.yml": "ansible_port: 2222\nnvidia_driver_branch: 580",
    "site/ansible.cfg": "[defaults]\ninventory = ../common/inventory,inventory\n",
}
# Each host has two rivals for a value, so that any other precedence gives another result.
RIVALS = {
    "one/hosts": """\
[plain]
later-layer
[a]
all-below-group
sibling-groups
group-of-later-layer
inline-host ansible_user=inline
host-file ansible_user=inline
[b]
sibling-groups
[child]
child-over-parent
[urgent]
priority
[urgent:vars]
ansible_group_priority=5
ansible_port=5
[z]
priority
[z:vars]
ansible_port=6
[all:vars]
ansible_user=inline-all
""",
    "one/group_vars/all.yml": "ansible_user: one-all\nansible_port: 1\nnvidia_driver_branch: 570",
    "one/group_vars/a/10.yml": "ansible_user: early-file",
    "one/group_vars/a/20.yml": "ansible_user: one-a",
    "one/group_vars/b": "ansible_user: one-b",
    "one/group_vars/child.json": '{"ansible_user": "one-child"}',
    "one/host_vars/host-file.yml": "ansible_user: one-host\nansible_host: 192.0.2.1",
    "one/host_vars/second-only.yml": "ansible_port: 7",
    "two/hosts.yml": """\
parent:
  children: {child: {}}
  hosts: {second-only: {ansible_host: 192.0.2.3}}
late: {hosts: {group-of-later-layer: {}}, vars: {ansible_port: 9}}
""",
    "two/group_vars/all.yml": "ansible_user: two-all\nnvidia_driver_branch: 580",
    "two/group_vars/parent.yml": "ansible_user: two-parent",
    "two/host_vars/host-file/main.yml": "ansible_host: 192.0.2.2",
    "only-variables/group_vars/late.yml": "ansible_user: third",
    "plays/group_vars/a.yml": "ansible_user: playbook",
    "plays/host_vars/priority.yml": "ansible_port: 8",
    "ansible.cfg": "[defaults]\ninventory = two, $LAYER ; the shared one\n",
}


class Site:
    def __init__(self, folder):
        self.folder, self.cwd = folder, folder

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
            if text.startswith("#!"):
                (self.folder / name).chmod(0o755)

    def run(self, command):
        """In a process of its own, since Ansible reads its settings once."""
        return subprocess.run(
            command, cwd=self.cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def imported(self, arguments, expect=0):
        """What was said, and the nodes."""
        target = self.folder / "out/new.yaml"
        target.parent.mkdir(exist_ok=True)
        target.unlink(missing_ok=True)
        done = self.run([*PROVISIONER, "import", *arguments.split(), "-i", target])
        assert (done.returncode, "Traceback" in done.stderr) == (expect, False), done.stderr
        return done.stderr, {} if expect else load(target).nodes

    def as_ansible_has_it(self, arguments):
        listing = json.loads(self.run([ANSIBLE_INVENTORY, "--list", *arguments.split()]).stdout)
        variables = listing.pop("_meta")["hostvars"]

        def members(name):
            group = listing.get(name, {})
            return {*group.get("hosts", ())}.union(*map(members, group.get("children", ())))

        return {
            name: (
                own.get("ansible_host", name),
                own["ansible_user"],
                own["ansible_port"],
                str(own["nvidia_driver_branch"]),
                {group for group in listing.keys() - {"all"} if name in members(group)},
            )
            for name, own in variables.items()
        }


def described(nodes):
    return {
        name: (node.address, node.ssh.user, node.ssh.port, node.driver.version, {*node.group})
        for name, node in nodes.items()
    }


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("ANSIBLE_CONFIG", raising=False)
    return Site(tmp_path)


@pytest.mark.parametrize(
    "sources",
    ["../common/inventory inventory", "../common/inventory,inventory", "ansible.cfg", "inventory"],
)
def test_a_sites_layer_over_a_shared_one(site, sources):
    site.write(APPLIANCE)
    site.cwd = site.folder / "site"
    nodes = site.imported(f"{sources} --group gpu")[1]
    assert described(nodes) == {
        name: (name, "rocky", 2222, "580", {"gpu", "compute"}) for name in ("node-0", "node-1")
    }


@pytest.mark.parametrize(
    ("ours", "ansibles"),
    [
        ("one two only-variables", "-i one -i two -i only-variables"),
        ("two/hosts.yml,one/hosts", "-i two/hosts.yml -i one/hosts"),
        ("ansible.cfg", ""),
        ("one two --playbook-dir plays", "-i one -i two --playbook-dir plays"),
        ("one --alone", "-i one"),
    ],
)
def test_precedence_is_that_of_ansible_inventory(site, ours, ansibles, monkeypatch):
    site.write(RIVALS)
    monkeypatch.setenv("LAYER", "one")
    expected = site.as_ansible_has_it(ansibles)
    assert len(expected) >= 8
    assert described(site.imported(f"{ours} --group all")[1]) == expected


def test_one_layer_gets_the_variables_of_the_others_and_not_their_hosts(site):
    hosts = APPLIANCE["site/inventory/hosts"] + "[gpu:vars]\nansible_port=22\n"
    site.write(APPLIANCE | {"common/inventory/spare": "[compute]\nspare\n"})
    site.write({"site/inventory/hosts": hosts})
    said, nodes = site.imported("site/inventory/hosts --group gpu")
    assert {name: node.ssh.user for name, node in nodes.items()} == {
        "node-0": "rocky",
        "node-1": "rocky",
    }
    assert "also names common/inventory" in said


def test_a_script_that_only_the_config_names_is_not_run_and_not_forgotten(site):
    site.write(APPLIANCE | {"common/inventory/cloud": f"#!/bin/sh\ntouch {site.folder}/ran\n"})
    said = site.imported("site/inventory --group gpu --run-scripts", expect=2)[0]
    assert "common/inventory, whose groups and variables were left out" in said
    said, nodes = site.imported("site/ansible.cfg --group all")
    assert ("cloud was left out" in said, "--run-scripts" in said) == (True, True)
    assert (len(nodes), (site.folder / "ran").exists()) == (3, False)


def test_no_plugin_of_a_config_is_loaded_and_what_it_sets_is_named(site):
    plugin = f"open({str(site.folder / 'ran')!r}, 'w')"
    config = "[defaults]\ninventory = hosts,gone\nvars_plugins = code\ninventory_plugins = code\n"
    config += "remote_user = ana\n[ssh_connection]\nssh_args = -J jump-secret\n"
    site.write({"ansible.cfg": config, "hosts": "a", "code/ini.py": plugin, "code/x.py": plugin})
    said = site.imported("ansible.cfg --group all")[0]
    for words in ("sets remote_user", "sets ssh_args", "sets vars_plugins", "gone, which does not"):
        assert words in said
    assert ("jump-secret" in said, (site.folder / "ran").exists()) == (False, False)
    site.run([ANSIBLE_INVENTORY, "--list"])
    assert (site.folder / "ran").exists()


def test_whatever_is_left_out_is_named(site):
    site.write(
        {
            "inventory/hosts": "[gpu]\na\n[other]\nb ansible_shell_type=fish\n",
            "inventory/typo": "[gpu:vars\nansible_password=in-a-broken-file\n",
            "inventory/constructed.yml": "plugin: constructed\n",
            "inventory/group_vars/all/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\n3030\n",
            "inventory/group_vars/all/list.yml": "- not a mapping\n",
            "inventory/group_vars/all/vars.yml": """\
ansible_user: ana
ansible_ssh_private_key_file: keys/fleet
ansible_ssh_args: -o ProxyJump=jump.example.com -o User=bob
ansible_ssh_extra_args: !vault "$ANSIBLE_VAULT;1.1;AES256\\n3030"
ansible_become_method: doas
nvidia_driver_persistence_mode_on: "off"
nvidia_driver_ubuntu_use_open_kernel_modules: "{{ is_new }}"
ntp_server: ntp.example.com
""",
            "group_vars/gpu.yml": "ansible_port: 2222",
        }
    )
    said, nodes = site.imported("inventory --group gpu")
    ssh = nodes["a"].ssh
    assert (ssh.user, ssh.bastion, nodes["a"].persistence) == ("ana", "jump.example.com", False)
    assert (ssh.key_file, ssh.port) == (str(site.folder / "keys/fleet"), None)
    named = ["typo", "constructed.yml", "vault.yml", "list.yml", "--playbook-dir ."]
    named += ["ansible_ssh_args", "ansible_ssh_extra_args", "ansible_become_method", "ntp_server"]
    named += ["nvidia_driver_ubuntu_use_open_kernel_modules"]
    written = (site.folder / "out/new.yaml").read_text()
    assert [words for words in named if words not in said or words not in written] == []
    assert ("in-a-broken-file" in said + written, "ansible_shell_type" in said) == (False, False)


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        ("hosts,absent", "absent does not exist"),
        ("hosts broken", "`ansible-inventory --graph -i broken` shows why"),
        ("sealed", "it is encrypted"),
        ("netbox.yml", "only run with --run-scripts"),
        ("ansible.cfg", "has no `inventory`"),
        ("damaged/ansible.cfg", "is not an INI file"),
        ("hosts k0sctl.yaml", "imported by itself"),
    ],
)
def test_a_source_that_was_named_and_cannot_be_used_stops_it(site, sources, words):
    files = {"hosts": "a", "broken": "[gpu", "k0sctl.yaml": "apiVersion: k0sctl.k0sproject.io/v1"}
    files |= {"sealed": "$ANSIBLE_VAULT;1.1;AES256\n3030\n", "netbox.yml": "plugin: netbox\n"}
    site.write(files | {"ansible.cfg": "[defaults]", "damaged/ansible.cfg": "inventory = a"})
    assert words in site.imported(f"{sources} --group all", expect=2)[0]


@pytest.mark.parametrize(
    ("text", "bastion", "has_more"),
    [
        ("", None, False),
        ("-J ana@jump:22", "ana@jump:22", False),
        ("-oproxyjump=jump", "jump", False),
        ("-o 'ProxyJump jump' -F other", "jump", True),
        ("-J first,second", None, True),
        ("-o ProxyJump=none", None, True),
        ("-o ProxyCommand='/usr/bin/ssh -W %h:%p -q -l ana -p2200 jump'", "ana@jump:2200", False),
        ("-o ProxyCommand='ssh -i other_key -W %h:%p jump'", "jump", True),
        ("-o ProxyCommand='ssh jump nc %h %p'", None, True),
        ("-o ProxyCommand='ssh -W", None, True),
    ],
)
def test_ssh_arguments_give_a_bastion_and_own_up_to_the_rest(text, bastion, has_more):
    assert ssh_arguments.parse(text) == ssh_arguments.Arguments(bastion, has_more)
