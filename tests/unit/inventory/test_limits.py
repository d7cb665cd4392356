"""Odd inputs end soon, in an error that names the cause. These are F6 of rollout-faults.md."""

import resource
import subprocess
import sys

import pytest

from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from provisioner.model.reply import FactsError
from provisioner.plan import saved_facts

HEAD = 'defaults: {driver: {version: "580"}}\n'
ALIASES = "".join(f"      a{n + 1}: &a{n + 1} {'[' * 25}*a{n}{']' * 25}\n" for n in range(200))
ODD = {
    "400 ranges": (HEAD + "nodes:\n  ? g" + "[1:99999]" * 400, "more than 100000 nodes"),
    "a long name": (HEAD + "nodes:\n  ? " + "g" * 100_000 + "[1:99999]", "at most 253 characters"),
    "nested aliases": (
        HEAD + "nodes: {a: }\ncluster:\n  operator:\n    values:\n      a0: &a0 1\n" + ALIASES,
        "more than 32 levels deep",
    ),
    "50,000 unknown keys": (
        HEAD + "nodes:\n  a:\n" + "".join(f"    key{n}: 1\n" for n in range(50_000)),
        "reading stopped after 100 errors",
    ),
}


@pytest.mark.parametrize("case", ODD)
def test_f06_it_is_refused_in_little_time_and_memory(tmp_path, case):
    text, words = ODD[case]
    (tmp_path / "inventory.yaml").write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "provisioner", "validate"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=25,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20)),
    )
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr[-500:]
    assert max(map(len, done.stderr.splitlines())) < 1000


@pytest.mark.parametrize(
    "defaults",
    [
        '  driver:\n    version:\xa0"580"\n',
        '  driver:\n    version:\xa0"580"\n    flavor: open\n',
        '  pin:\xa0true\n\n  # the driver\n\n  driver: {version: "580"}\n',
    ],
)
def test_f06_a_pasted_space_after_a_key_is_named(tmp_path, defaults):
    (tmp_path / "inventory.yaml").write_text(f"defaults:\n{defaults}nodes:\n  a:\n")
    with pytest.raises(InventoryError, match="non-breaking space"):
        load(tmp_path / "inventory.yaml")


def test_f06_deeply_nested_facts_fail_only_their_own_node(tmp_path):
    (tmp_path / "gpu01.json").write_text("[" * 200_000)
    with pytest.raises(FactsError, match="not a file of saved facts"):
        saved_facts.load(tmp_path, "gpu01")
