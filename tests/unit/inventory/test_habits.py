"""Files as people save them, and what Ansible's users expect."""

import json
import os
import subprocess

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from provisioner.cli import main
from provisioner.components.boot.probe import grub
from provisioner.components.gpus import facts as nvidia
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.limit import select
from provisioner.inventory.load import load
from provisioner.model.kernel_module import module_on_disk
from provisioner.model.secrets import SecretError
from tests.nodes.fleet import PROVISIONER

CLEAN = """\
defaults:
  driver: {version: "580", flavor: open}
groups:
  hgx: {pin: false}
nodes:
  a1: {group: hgx, persistence: true}
  a2: {group: hgx}
  b:
"""
HEAD = "defaults: {driver: {version: R580, flavor: OPEN}}\ngroups: {hgx: {pin: off}}\n"
AS_JSON = {
    "defaults": {"driver": {"version": 580, "flavor": "Open"}},
    "groups": {"hgx": {"pin": False}},
}
AS_JSON["nodes"] = {"a1": {"group": "hgx"}, "a2": {"group": ["hgx"]}, "b": None}


@pytest.fixture
def read(tmp_path):
    def nodes(text, encoding="utf-8"):
        (tmp_path / "inventory.yaml").write_bytes(text.encode(encoding))
        return load(tmp_path / "inventory.yaml").nodes

    return nodes


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        (
            HEAD + "nodes:\n  a1: &h {group: hgx, persistence: yes}\n  a2: {<<: *h}\n  b: {}",
            "utf-8",
        ),
        (
            HEAD + "nodes:\n- name: a1\n  group: hgx\n- a2: {group: hgx, persistence: on}\n- b",
            "utf-8",
        ),
        (json.dumps(AS_JSON, indent="\t"), "utf-8"),
    ],
)
def test_each_way_of_saving_gives_the_same_nodes(read, text, encoding):
    found, clean = read(text, encoding), read(CLEAN)
    assert {n: x.model_dump() for n, x in found.items()} == {
        n: x.model_dump() for n, x in clean.items()
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + "nodes: [a, {address: b}]", "needs a name"),
        (HEAD + "nodes: [a, a]", "twice"),
        ("all:\n  hosts:\n    a:", "provisioner import"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "aliases",
        ),
        (HEAD + "nodes: {a: {address: !vault x}}", "only|apart from"),
        *(
            (HEAD + f"nodes: {{{json.dumps(n)}: }}", "name")
            for n in ("-oProxy", "$(id)", "{{x}}", "a\nb")
        ),
    ],
)
def test_what_is_ambiguous_or_too_large_is_refused(read, text, words):
    with pytest.raises(InventoryError, match=words):
        read(text)


def test_a_vault_value_is_a_secret(read, tmp_path, monkeypatch):
    sealed = VaultLib().encrypt("sudo-secret", VaultSecret(b"word")).decode()
    value = "!vault |\n      " + sealed.replace("\n", "\n      ")
    node = read(CLEAN.replace("defaults:\n", f"defaults:\n  ssh:\n    become_password: {value}\n"))[
        "b"
    ]
    with pytest.raises(SecretError, match="--ask-vault-pass"):
        node.ssh.become_password.read()
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "word"))
    (tmp_path / "word").write_text("wrong\n")
    with pytest.raises(SecretError, match="another password"):
        node.ssh.become_password.read()
    (tmp_path / "word").write_text("word\n")
    assert node.ssh.become_password.read() == "sudo-secret"


@pytest.mark.parametrize(
    ("limit", "chosen"),
    [
        ("~a[12]", "a1 a2"),
        ("hgx[0]", "a1"),
        ("hgx[-1]:b", "a2 b"),
        ("all[1:]", "a2 b"),
        ("all,!~^a", "b"),
        ("@retry", "b"),
    ],
)
def test_ansibles_patterns(read, tmp_path, monkeypatch, limit, chosen):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "retry").write_text("b\n")
    assert [node.name for node in select(read(CLEAN), limit)] == chosen.split()


def test_each_value_says_where_it_came_from(read, tmp_path):
    read(CLEAN)
    told = CliRunner().invoke(
        main, ["validate", "--show", "a1", "--json", "-i", tmp_path / "inventory.yaml"]
    )
    origins = {name: row["origin"] for name, row in json.loads(told.stdout)["settings"].items()}
    assert [
        origins[name] for name in ("driver.version", "pin", "persistence", "driver.source")
    ] == [*("defaults, line 2", "groups.hgx, line 4", "nodes.a1, line 6", "the default")]


def test_completion_the_version_and_no_color(read, tmp_path):
    def run(*argv, **env):
        done = subprocess.run(
            [*PROVISIONER, *argv], env=os.environ | env, cwd=tmp_path, capture_output=True
        )
        return done.stdout.decode()

    words = {"COMP_WORDS": "provisioner rem", "COMP_CWORD": "1"}
    assert "remediate" in run(_PROVISIONER_COMPLETE="bash_complete", **words)
    assert run("--version").startswith("provisioner, version 0.")
    read(CLEAN)
    assert "\x1b[31m" in run("plan", "--facts", ".", FORCE_COLOR="1", NO_COLOR="", TERM="xterm")
    assert "\x1b[31m" not in run(
        "plan", "--facts", ".", FORCE_COLOR="1", NO_COLOR="1", TERM="xterm"
    )


WORDS = [
    "index",
    ", ",
    "\n",
    "0",
    "GPU0",
    "GPU1",
    " ",
    "OK",
    "[N/A]",
    "}",
    "menuentry 'a'",
    "submenu '",
    ">",
]
WORDS += ["linux /vmlinuz-1", "set default=", "version: 1", "sig_key: ", "AB:", "pci.bus_id"]


@given(st.lists(st.sampled_from(WORDS) | st.text("ab1:. ", max_size=3)).map("".join))
def test_the_parsers_take_any_text(text):
    smi = nvidia.smi({"query": {"rc": 1, "out": text, "err": ""}, "banner": text})
    assert smi.failed and smi.error
    assert (module := module_on_disk(text)) is None or module.version
    assert grub.next_kernel(grub.outline(text), [], ["1"], "1")[0]
