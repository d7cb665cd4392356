"""Commands, flags, finding ids and the JSON of the commands that need no node."""

import shutil

import pytest

from tests.compatibility import internals
from tests.compatibility.releases import RELEASES, every_release, read

SCRIPTS = [
    pytest.param(release, script, id=f"{release.name}: {' '.join(script[0]['argv'])}")
    for release in RELEASES
    for script in read(release / "scripts.json")
]


def narrowings(before, now):
    """The ways in which a parameter refuses, or reads otherwise, what it once took."""
    if now["required"] and not before["required"]:
        yield "is now required"
    if now.get("is_flag") != before.get("is_flag") or now["nargs"] not in (before["nargs"], -1):
        yield "takes another number of values"
    # An option that may now be repeated has its old default as a list of one.
    if (now["default"] or None) not in (before["default"] or None, (before["default"],)):
        yield f"has the default {now['default']!r}, which was {before['default']!r}"
    if now["param_type"] not in (before["param_type"], "String"):
        yield f"is now of the type {now['param_type']}"
        return
    if "choices" in now and (lost := {*before["choices"]} - {*now["choices"]}):
        yield f"lost the choices {sorted(lost)}"
    if now.get("min") is not None and (before["min"] is None or now["min"] > before["min"]):
        yield "has a higher minimum"
    if now.get("max") is not None and (before["max"] is None or now["max"] < before["max"]):
        yield "has a lower maximum"
    for demand in ("exists", "case_sensitive"):
        if now.get(demand) and not before[demand]:
            yield f"now has {demand}"
    for permission in ("file_okay", "dir_okay"):
        if before.get(permission) and not now.get(permission, True):
            yield f"lost {permission}"


def breaks(before, now):
    """Of one command."""
    for spelling, option in before["options"].items():
        if spelling in now["options"]:
            yield from (f"{spelling} {x}" for x in narrowings(option, now["options"][spelling]))
        else:
            yield f"{spelling} is gone"
    if len(now["arguments"]) < len(before["arguments"]):
        yield "an argument is gone"
    for earlier, argument in zip(before["arguments"], now["arguments"], strict=False):
        yield from (f"an argument {fault}" for fault in narrowings(earlier, argument))
    added = [now["options"][spelling] for spelling in now["options"].keys() - before["options"]]
    added += now["arguments"][len(before["arguments"]) :]
    if any(parameter["required"] for parameter in added):
        yield "something new is required"


@every_release
def test_every_command_takes_what_it_took(release):
    recorded, today = read(release / "commands.json"), internals.command_tree()
    assert recorded.keys() - today.keys() == set()
    faults = [f"{name}: {x}" for name in recorded for x in breaks(recorded[name], today[name])]
    assert faults == []


@every_release
def test_help_and_version_are_where_they_were(release, run):
    for name in read(release / "commands.json"):
        for flag in ("-h", "--help"):
            assert run(*name.split()[1:], flag)["exit"] == 0, f"{name} {flag}"
    assert run("--version")["exit"] == 0


@every_release
def test_every_finding_id_is_still_known(release, run):
    """A unit test holds the ids that `explain` knows to those that the code can give."""
    ids = (release / "finding-ids.txt").read_text().split()
    assert [id for id in ids if run("explain", id)["exit"]] == []


@pytest.mark.parametrize(("release", "script"), SCRIPTS)
def test_a_script_sees_the_same_exit_codes_and_json(release, script, replay, tmp_path):
    shutil.copytree(release / "inventories", tmp_path, dirs_exist_ok=True)
    for command in script:
        replay(command)
