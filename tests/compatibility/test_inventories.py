"""An inventory of an earlier release means what it meant."""

import json
import shutil

import yaml

from tests.compatibility import internals
from tests.compatibility.comparing import differences
from tests.compatibility.releases import RECORDED_FOLDER, every_release, read, recorded


def setting_names(schema, prefix=""):
    """A name that the user chooses, or a place in a list, is written as `*`."""
    member = schema.get("items") or schema.get("additionalProperties")
    parts = schema.get("properties", {})
    if isinstance(member, dict) and "properties" in member.get("items", member):
        parts = {"*": member}
    if not parts:
        yield prefix.rstrip(".")
    for name, part in parts.items():
        yield from setting_names(part, f"{prefix}{name}.")


def is_set(document, name):
    first, _, rest = name.partition(".")
    if not name or not isinstance(document, dict | list):
        return not name
    if first == "*":
        members = document.values() if isinstance(document, dict) else document
        return any(is_set(member, rest) for member in members)
    return first in document and is_set(document[first], rest)


@recorded("inventories/*.json")
def test_it_has_the_same_values_defaults_and_digests(path, replay, tmp_path):
    """A changed `intent` would stop `remediate` on every node until a person ran `apply`."""
    shutil.copytree(path.parent, tmp_path, dirs_exist_ok=True)
    meaning = read(path)
    replay(meaning.pop("validate"))
    today = json.dumps(internals.meaning_of(tmp_path / f"{path.stem}.yaml"))
    today = json.loads(today.replace(str(tmp_path), RECORDED_FOLDER))
    assert list(differences(meaning, today, wording=())) == []


@every_release
def test_every_setting_keeps_its_name_kind_and_choices(release, run):
    today = run("schema")["json"]
    assert list(differences(read(release / "schema.json"), today, wording=())) == []


@every_release
def test_the_recorded_inventories_use_every_setting(release):
    schema, documents = read(release / "schema.json"), []
    for path in release.glob("inventories/*.json"):
        documents.append(yaml.load(path.with_suffix(".yaml").read_text(), yaml.BaseLoader))
    of_nodes = list(setting_names(schema["definitions"]["settings"]))
    of_fleet = [
        name
        for section in ("rollout", "drift", "cluster")
        for name in setting_names(schema["properties"][section], f"{section}.")
    ]
    places = {
        name: [f"defaults.{name}", f"groups.*.{name}", f"nodes.*.{name}"] for name in of_nodes
    }
    places |= {name: [name] for name in of_fleet}
    unused = [
        name
        for name in places
        if not any(is_set(document, place) for document in documents for place in places[name])
    ]
    assert (unused, len(places) > 100) == ([], True)
