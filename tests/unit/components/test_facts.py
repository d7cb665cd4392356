import json
import shutil
import subprocess
import tomllib

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from provisioner.components.boot.probe import grub
from provisioner.model.reply import FactsError
from provisioner.packaging.versions import deb_order, satisfies
from provisioner.plan import saved_facts as store
from provisioner.remote import redact
from tests.beds import missing
from tests.unit.world import World

MENU = """\
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="DEFAULT"
fi
function load_video {
  insmod all_video
}
menuentry 'Ubuntu' --class ubuntu $menuentry_id_option 'gnulinux-simple-u' {
\tif [ "${initrdfail}" = 1 ]; then
\t\tlinux\t/boot/vmlinuz-6.8.0-94-generic root=PARTUUID=1 iscsi_password=hunter2
\tfi
}
submenu 'Advanced options for Ubuntu' $menuentry_id_option 'gnulinux-advanced-u' {
\tmenuentry 'Ubuntu, with Linux 94' $menuentry_id_option 'gnulinux-94-advanced-u' {
\t\tlinux\t/boot/vmlinuz-6.8.0-94-generic ro
\t}
\tmenuentry 'Ubuntu, with Linux 90' $menuentry_id_option 'gnulinux-90-advanced-u' {
\t\tlinux\t"/BOOT/ubuntu_x@/vmlinuz-6.8.0-90-generic" root=ZFS=rpool ro
\t}
}
"""


@pytest.mark.parametrize(
    ("default", "environment", "abi", "follows"),
    [
        ("0", [], 94, True),
        ("1>1", [], 90, False),
        ("Advanced options for Ubuntu>Ubuntu, with Linux 90", [], 90, False),
        ("${saved_entry}", ["saved_entry=gnulinux-advanced-u>gnulinux-90-advanced-u"], 90, False),
        ("${saved_entry}", [], 94, True),
        ("0", ["next_entry=1>1"], 90, False),
        ("0", ["next_entry="], 94, True),
        ("an entry that is gone", [], 94, True),
    ],
)
def test_the_next_kernel_is_grubs_default(default, environment, abi, follows):
    menu = grub.outline(MENU.replace("DEFAULT", default))
    assert "hunter2" not in menu
    assert grub.next_kernel(menu, environment, [], "running") == (f"6.8.0-{abi}-generic", follows)


def test_without_grub_the_newest_kernel_is_next():
    world = World()
    world.add_kernel("6.8.0-100-generic")
    assert world.facts().boot.next == "6.8.0-100-generic"


def test_a_section_that_failed_is_not_guessed_at():
    world = World()
    world.raw["kernel"] = {"failed": True, "msg": "no answer in 150 s"}
    with pytest.raises(FactsError, match="kernel: no answer"):
        world.facts()


@pytest.mark.parametrize(
    ("version", "wanted", "result"),
    [
        ("580.95.05", "580", True),
        ("580.95.05", "580.95.5", True),
        ("550.120", "550.12", False),
        ("580.95.05", "580.95", False),
    ],
)
def test_versions(version, wanted, result):
    assert satisfies(version, wanted) is result


VERSIONS = st.from_regex(r"([12]:)?[0-9][0-9a.~+]{0,4}(-[0-9][0-9u.~+]{0,3})?", fullmatch=True)


@given(VERSIONS, VERSIONS)
def test_packages_sort_as_dpkg_sorts_them(first, second):
    if not shutil.which("dpkg"):
        missing("no dpkg to compare with")
    older = subprocess.run(["dpkg", "--compare-versions", first, "lt", second]).returncode == 0
    assert (deb_order(first) < deb_order(second)) == older


KEYS = st.text("abc.\"' =#[", min_size=1, max_size=4)
TEXT = st.text("ab\"'\\\n#=[]{}, ", max_size=6).map(lambda text: f"{text}SECRET{text}")
TABLES = st.recursive(
    TEXT, lambda x: st.lists(x, max_size=2) | st.dictionaries(KEYS, x, max_size=3)
)


def hidden(value):
    if isinstance(value, dict):
        return {key: hidden(item) for key, item in value.items()}
    return list(map(hidden, value)) if isinstance(value, list) else redact.HIDDEN


@given(st.dictionaries(KEYS, TABLES, max_size=3))
def test_redaction_keeps_the_shape_and_no_value(document):
    text = tomlkit.dumps(document)
    assert tomllib.loads(redact.toml(text, lambda _: False)) == hidden(tomllib.loads(text))
    assert tomllib.loads(redact.toml(text, lambda _: True)) == tomllib.loads(text)


def test_saved_facts_of_a_newer_format_are_refused_and_stale_ones_removed(tmp_path):
    store.save(tmp_path, "n", {"a": 1}, {"k": {}})
    assert store.load(tmp_path, "n") == ({"a": 1}, {"k": {}})
    (tmp_path / "n.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(FactsError, match="upgrade provisioner"):
        store.load(tmp_path, "n")
    store.save(tmp_path, "n", None, {})
    assert list(tmp_path.iterdir()) == []
