"""`nodes_from`, against the real ansible-inventory. tests/unit has the other rules."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from provisioner.model.secrets import VAULT_PASSWORDS

PASSWORD = "hunter2"


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "")
    monkeypatch.delenv("ANSIBLE_VAULT_PASSWORD_FILE")

    def write(files, nodes_from="{ansible: hosts}", rest=""):
        inventory = f"nodes_from: {nodes_from}\ndefaults: {{driver: {{version: '580'}}}}\n{rest}"
        for name, text in {**files, "inventory.yaml": inventory}.items():
            path = tmp_path / "site" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)
        return Path("site/inventory.yaml")

    yield write
    VAULT_PASSWORDS.clear()


def test_an_ini_file_gives_hosts_groups_and_connections(write, tmp_path):
    hosts = f"""\
[hgx]
gpu[02:03] ansible_password={PASSWORD} tags=reserved
gpu01 ansible_host=192.0.2.1 ansible_port=2200 ansible_private_key_file=keys/id
[canary]
gpu02
[canary:vars]
ansible_group_priority=9
[gpu:children]
hgx
canary
[gpu:vars]
ansible_user=ubuntu
ansible_ssh_common_args='-J ana@jump.example.com'
[login]
login
"""
    groups = "groups: {canary: {gpus: {count: 1}}, hgx: {gpus: {count: 8}}, gpu: {pin: false}}"
    config = "[defaults]\nlog_path = ansible.log\nverbosity = 3\nforce_color = true\n"
    files = {"hosts": hosts, "ansible.cfg": config}
    inventory = load(write(files, "{ansible: hosts, limit: 'gpu:!gpu03'}", groups))
    first, second = inventory.nodes.values()
    assert (first.name, first.address, first.ssh.port) == ("gpu01", "192.0.2.1", 2200)
    assert first.ssh.key_file == str(tmp_path / "site/keys/id")
    assert (second.ssh.user, second.ssh.bastion) == ("ubuntu", "ana@jump.example.com")
    assert second.group == ("gpu", "hgx", "canary")
    assert (first.gpus.count, second.gpus.count, second.pin) == (8, 1, False)
    assert inventory.warnings == ()
    assert not (tmp_path / "site/ansible.log").exists()


def test_a_folders_group_vars_are_read_even_if_they_are_encrypted(write):
    secrets = f"ansible_user: ops\nansible_become_password: {PASSWORD}\n"
    encrypted = VaultLib().encrypt(secrets, VaultSecret(b"open sesame")).decode()
    inventory = write(
        {
            "hosts/main.yml": "gpu: {hosts: {gpu01: }}",
            "hosts/group_vars/gpu/vault.yml": encrypted,
            "hosts/host_vars/gpu01.yml": "ansible_port: 2200",
        }
    )
    Path("password").write_text("open sesame\n")

    def validate(*flags, **options):
        return CliRunner().invoke(main, ["validate", "--json", "-i", inventory, *flags], **options)

    refused = validate()
    assert (refused.exit_code, "--ask-vault-pass" in refused.stdout) == (2, True)
    typed = validate("-J", input="open sesame\n")
    VAULT_PASSWORDS.clear()
    for result in (typed, validate("--vault-password-file", "password")):
        ssh = json.loads(result.stdout)["nodes"]["gpu01"]["ssh"]
        assert (ssh["user"], ssh["port"], ssh["become_password"]) == ("ops", 2200, None)
        assert PASSWORD not in result.output


SCRIPT = """\
#!/bin/sh
echo "a remark" >&2
cat <<END
{"gpu": {"hosts": [$HOSTS]}, "_meta": {"hostvars": {"a": {
  "ansible_private_key_file": "$PWD/id", "ansible_password": "$WORD", "seen": "$$"}}}}
END
"""


def test_a_script_is_asked_on_every_run_and_only_what_is_taken_is_in_the_digest(write, monkeypatch):
    inventory = write({"hosts": SCRIPT})
    shutil.copytree("site", "another/checkout")

    def loaded(path, hosts, word):
        monkeypatch.setenv("HOSTS", hosts)
        monkeypatch.setenv("WORD", word)
        return load(path)

    first = loaded(inventory, '"b", "a"', "one")
    assert list(first.nodes) == ["a", "b"]
    assert loaded(Path("another/checkout"), '"a", "b"', "two").digest == first.digest
    grown = loaded(inventory, '"a", "b", "c"', "one")
    assert (list(grown.nodes), grown.digest != first.digest) == (["a", "b", "c"], True)


def test_the_constructed_plugin_makes_groups_and_addresses(write):
    constructed = """\
plugin: ansible.builtin.constructed
strict: true
compose: {ansible_host: "'192.0.2.' ~ slot"}
groups: {big: cards > 4}
keyed_groups: [{key: rack, prefix: rack}]
"""
    files = {"hosts": "a rack=r-1 slot=1 cards=8\nb rack=r-2 slot=2 cards=4", "by.yml": constructed}
    groups = "groups: {big: {gpus: {count: 8}}, rack-r-2: {labels: {rack: two}}}"
    # The plugin's file lies in the folder that is read, and is not taken for one of ours.
    inventory = load(write(files, "{ansible: [hosts, by.yml]}", groups).parent)
    a, b = inventory.nodes.values()
    assert (a.address, a.gpus.count, a.labels) == ("192.0.2.1", 8, {})
    assert (b.address, b.gpus.count, b.labels) == ("192.0.2.2", None, {"rack": "two"})
    assert inventory.warnings == ()


FAILURES = {
    # Ansible would read this script as an INI file, with a host called `false`.
    "script exited 1": {"hosts/a": "a", "hosts/b": f"#!/bin/sh\n# {PASSWORD}\nfalse\n"},
    "gets no hosts from": {"hosts/a": "a", "hosts/b": f"b ansible_password=my {PASSWORD}"},
    "plugin no.such.plugin is not": {"hosts/a": "a", "hosts/b.yml": "plugin: no.such.plugin"},
    "hosts may be missing": {"hosts/a.yml": "x: {hosts: {a: }}\ny: {hsots: {b: }}"},
    "a.yml:2 is given twice": {"hosts/a.yml": "x: {hosts: {a: }}\nx: {hosts: {b: }}"},
    "has no host": {"hosts": '#!/bin/sh\necho \'{"_meta": {"hostvars": {}}}\''},
    "does not exist": {},
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_source_that_fails_in_any_part_gives_no_fleet(write, cause):
    result = CliRunner().invoke(main, ["validate", "-i", write(FAILURES[cause])])
    assert result.exit_code == 2
    assert result.stderr.startswith("site/inventory.yaml:1: nodes_from.ansible: ")
    assert cause in result.stderr
    assert PASSWORD not in result.output


def test_a_misspelt_term_of_the_limit_gives_no_smaller_fleet(write):
    inventory = write({"hosts": "[hgx]\na\n[dgx]\nb"}, "{ansible: hosts, limit: 'hgx,dxg'}")
    with pytest.raises(InventoryError, match=r"the term dxg of nodes_from\.limit matches no"):
        load(inventory)


def test_an_empty_source_is_not_blamed_on_the_limit(write):
    inventory = write(FAILURES["has no host"], "{ansible: hosts, limit: gpu}")
    with pytest.raises(InventoryError, match=r"the source has no host\. "):
        load(inventory)


def test_warnings_that_cost_no_host_are_let_pass(write):
    config = """\
[defaults]
force_valid_group_names = always
[inventory]
enable_plugins = ini, no.such.plugin
"""
    files = {
        "hosts": "localhost\n127.0.0.1\n[rack-a]\na",
        "group_vars/all.yml": "ansible_user: first\nansible_user: last",
        "ansible.cfg": config,
    }
    [node] = load(write(files, "{ansible: hosts, limit: rack_a}")).nodes.values()
    assert (node.name, node.group, node.ssh.user) == ("a", ("rack_a",), "last")


def test_no_template_of_the_source_is_evaluated(write):
    hosts = """\
all:
  hosts:
    a: {ansible_host: "{{ lookup('pipe', 'touch evaluated') }}"}
    b: {ansible_user: !vault "$ANSIBLE_VAULT;1.1;AES256\\n00"}
"""
    with pytest.raises(InventoryError) as refusal:
        load(write({"hosts.yml": hosts}, "{ansible: hosts.yml}"))
    first, second = (problem.message for problem in refusal.value.problems)
    assert first.startswith("the host a: ansible_host is a template or is encrypted")
    assert second.startswith("the host b: ansible_user is a template or is encrypted")
    assert not Path("site/evaluated").exists()


def test_a_source_that_hangs_is_ended_with_its_script(write):
    script = "#!/bin/sh\nexec 3> alive\necho started >&3\nexec sleep 60"
    inventory = write({"hosts": script}, "{ansible: hosts, timeout: 6s}")
    os.mkfifo("site/alive")
    with open(os.open("site/alive", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        started = time.monotonic()
        with pytest.raises(InventoryError, match="did not answer within 6s"):
            load(inventory)
        # The pipe ends only when the script does.
        os.set_blocking(pipe.fileno(), True)
        assert pipe.read() == "started\n"
    assert time.monotonic() - started < 30
