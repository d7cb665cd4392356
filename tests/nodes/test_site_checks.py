"""A site's checks, with ordinary roles that real Ansible runs on a node."""

import json
import shutil

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.beds import ROOT
from tests.nodes.scratch_check import SCRATCH

SECRET = "s3cret-{{ 6 * 7 }}"
SECRETS = {"env": {"LICENCE": SECRET}}
TEXT = "{{ 6 * 7 }} $(reboot) 'x"
# It does what ordinary roles do: facts, a failure that it handles, a pause and a handler.
LICENCE_TASKS = """
- command: "false"
  ignore_errors: true
- block: [{command: "false"}]
  rescue: [{pause: {seconds: 1}}]
- name: Use {{ key }}
  command: {argv: [test, -n, "{{ key }}"]}
  notify: write
"""
LICENCE_HANDLERS = """
- name: write
  copy:
    dest: /etc/licence.json
    content: "{{ [key, text, seats, ansible_facts.system, scratch_type | default(0)] | to_json }}"
"""


def write_role(folder, tasks, handlers="[]"):
    for name, text in (("tasks", tasks), ("handlers", handlers)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "main.yml").write_text(text)


def test_checks_are_mended_by_their_roles_and_stay_so(boot_converged):
    fleet = boot_converged()
    shutil.copytree(ROOT / "inventories/roles", fleet.folder / "roles")
    collection = fleet.folder / "collections/ansible_collections/our/site"
    write_role(collection / "roles/licence", LICENCE_TASKS, LICENCE_HANDLERS)
    # What it writes takes effect at the next boot. Its file has the name of a step of ours.
    write_role(fleet.folder / "roles/firmware", "- import_tasks: reboot.yml")
    (fleet.folder / "roles/firmware/tasks/reboot.yml").write_text(
        "- copy: {dest: /etc/tmpfiles.d/firmware.conf, content: 'f! /run/firmware'}"
    )
    checks = {
        "scratch": SCRATCH,
        "licence": {
            "command": ["test", "-e", "/etc/licence.json"],
            "role": "our.site.licence",
            "vars": {"key": {"env": "LICENCE"}, "text": TEXT, "seats": 8},
            "disruption": "safe",
        },
        "new-firmware": {
            "command": ["test", "-e", "/run/firmware"],
            "role": "roles/firmware",
            "disruption": "reboot",
        },
        "words": {"command": ["sh", "-c", 'test "${#1}" = 24', "sh", TEXT]},
    }
    fleet.configure(checks=checks, packages=["gcc", "mokutil", "dkms"])
    first_boot = fleet.boot_id()

    waiting = fleet.apply(4, allow="safe", **SECRETS)
    assert waiting.done() == [
        "install 3 packages, hold the stack",
        "run the role our.site.licence for the check licence",
    ]
    assert waiting.finding("site.scratch")["impact"] == "down"
    assert json.loads(fleet.sh("cat /etc/licence.json")) == [SECRET, TEXT, 8, "Linux", 0]
    assert fleet.boot_id() == first_boot

    # The secret is not needed, since its role has no work. dkms depends on gcc.
    fleet.configure(checks=checks, packages=["dkms", "sudo"], drift={"repair": "safe"})
    result = fleet.apply()
    assert "would also change dkms" in result.finding("packages.unlisted_kept")["summary"]
    assert fleet.sh("command -v mokutil", check=False) == ""
    assert result.done() == [
        "remove 1 package, hold the stack",
        "run the role firmware for the check new-firmware",
        "run the role scratch for the check scratch",
        "reboot",
    ]
    assert fleet.boot_id() != first_boot
    assert fleet.sh("findmnt -n -o FSTYPE /scratch") == "tmpfs"

    fleet.sh("rm /etc/licence.json; dpkg --remove dkms gcc")
    repaired = fleet.run("remediate", "--json", expect=0, **SECRETS)
    assert repaired.done() == [
        "install 2 packages, hold the stack",
        "run the role our.site.licence for the check licence",
    ]

    assert "s3cret" not in "".join(path.read_text() for path in fleet.logs())
    assert "s3cret" not in fleet.sh("journalctl; cat /var/lib/provisioner/journal.json")


def test_a_role_that_fails_is_named_and_keeps_its_secret(fleet):
    def cause_of(tasks, **settings):
        write_role(fleet.folder / "roles/bad", tasks)
        check = {"command": ["false"], "role": "./roles/bad", "disruption": "safe", **settings}
        fleet.configure(checks={"bad": check})
        result = fleet.apply(1, **SECRETS)
        assert result.done() == []
        assert "s3cret" not in result.out + result.err + fleet.logs()[-1].read_text()
        return result.node()["error"]["cause"]

    slow = yaml.safe_dump([{"name": "Wait", "command": "sleep 20"}])
    assert 'task "Wait" failed: Timed out' in cause_of(slow, role_timeout="2s")
    leaking = "- name: Log in with {{ key }}\n  command: ls {{ key }}"
    assert "output is hidden" in cause_of(leaking, vars={"key": {"env": "LICENCE"}})
    assert "no_such_module" in cause_of("- no_such_module: {}")


def test_a_role_at_a_path_has_its_own_plugins_its_vault_and_ansibles_modules(fleet):
    role = fleet.folder / "roles/own"
    # We have plugins named `pause` and `reboot` too. The second task turns our no_log off.
    tasks = """
    - pause: {seconds: 0}
    - block: [{reboot: {}}]
      always: [{command: "ls /{{ item }}", loop: ["{{ word | shout }}{{ key }}"], no_log: false}]
    """
    write_role(role, tasks)
    for name in ("filter_plugins", "vars"):
        (role / name).mkdir()
    (role / "filter_plugins/shout.py").write_text(
        "class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n"
    )
    (role / "vars/main.yml").write_bytes(VaultLib().encrypt("word: opened", VaultSecret(b"pw")))
    (fleet.folder / "password").write_text("pw")
    check = {"command": ["false"], "role": "./roles/own", "disruption": "safe"}
    fleet.configure(checks={"own": check | {"vars": {"key": {"env": "LICENCE"}}}})
    first_boot = fleet.boot_id()

    arguments = ("apply", "--yes", "--json", "--vault-password-file", fleet.folder / "password")
    result = fleet.run(*map(str, arguments), expect=1, env={"LICENCE": "s3cret"})
    assert "cannot access '/OPENED<redacted>'" in result.node()["error"]["cause"]
    log = fleet.logs()[-1].read_text()
    assert "own : reboot]" in log
    assert fleet.boot_id() == first_boot
    assert "s3cret" not in result.out + result.err + log + fleet.sh("journalctl")


def test_a_rendered_pass_carries_the_role_and_not_its_secret(fleet):
    role = fleet.folder / "roles/key"
    write_role(role, "- copy: {dest: /run/key, content: '{{ key }}'}")
    check = {"command": ["test", "-e", "/run/key"], "role": "./roles/key", "disruption": "safe"}
    fleet.configure(checks={"key": check | {"vars": {"key": {"env": "LICENCE"}}}})
    fleet.run("render", "-o", "out", expect=0, **SECRETS)
    shutil.rmtree(role)
    assert "s3cret" not in (fleet.folder / "out/inventory.json").read_text()
    assert "s3cret" not in fleet.playbook("out", "-v", **SECRETS)
    assert fleet.sh("cat /run/key") == SECRET
