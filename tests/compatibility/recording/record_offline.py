"""Record what the release offers without a node: commands, settings, finding ids and JSON.

Usage: record_offline.py OUTPUT
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from recorder import OUTPUT, result, save, save_json

sys.path.append(str(Path(__file__).parents[1]))

import internals

import provisioner

RELEASE = Path(provisioner.__file__).parents[1]
REFUSED = {
    "misspelt.yaml": 'nodes:\n  gpu01: {driver: {verison: "580"}}\n',
    "newer.yaml": 'version: 99\nnodes:\n  gpu01: {driver: {version: "580"}}\n',
    "hosts.ini": "[gpu]\ngpu01 ansible_host=192.0.2.1 ansible_user=ops nvidia_driver_branch=570\n",
}
# Each list runs in order, in a folder of its own that has the inventories.
SCRIPTS = [
    ["validate --json -i misspelt.yaml"],
    ["check --json -i newer.yaml"],
    ["plan --json -i absent.yaml"],
    ["validate --json -i hosts.yaml --limit nobody"],
    ["validate --json -i hosts.yaml --limit tuned,rhel*,!gpu01"],
    ["validate --json -i hosts.yaml --show gpu03"],
    ["apply --json -i defaults.yaml"],
    ["apply --allow everything"],
    ["plan --json -i defaults.yaml --facts ."],
    ["mirror-list --json -i hosts.yaml"],
    ["mirror-list --json -i kamiwaza.yaml"],
    ["cluster render --json -i kamiwaza.yaml -o rendered"],
    ["cluster render --json -i kubevirt-dra.yaml -o rendered"],
    ["cluster render --json -i mke-operator.yaml -o rendered"],
    ["cluster check --json -i hosts.yaml"],
    ["explain --json pins.missing"],
    ["explain no.such_finding"],
    ["init", "validate", "init"],
    ["import hosts.ini --group gpu", "validate --json"],
]


def run(folder, command):
    argv = command.split()
    process = subprocess.Popen(
        [sys.executable, "-m", "provisioner", *argv],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    if "--json" in argv or argv == ["schema"]:
        return result(process, argv)
    process.communicate()
    return {"argv": argv, "exit": process.returncode}


def without_descriptions(schema):
    if not isinstance(schema, dict):
        return schema
    return {k: without_descriptions(v) for k, v in schema.items() if k != "description"}


def record_inventories(folder):
    for path in sorted(folder.glob("*.yaml")):
        if path.name not in REFUSED:
            validated = run(folder, f"validate --json -i {path.name}")
            assert validated["exit"] == 0, validated
            meaning = {"validate": validated, **internals.meaning_of(path)}
            save_json(f"inventories/{path.stem}.json", meaning, folder)


def record_scripts(inventories):
    scripts = []
    for commands in SCRIPTS:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(inventories, scratch, dirs_exist_ok=True)
            results = json.dumps([run(scratch, command) for command in commands])
            scripts.append(json.loads(results.replace(scratch, "/srv/fleet")))
    save_json("scripts.json", scripts)


def record_state_names():
    cases = [("/srv/fleet/inventory.yaml", None), ("/srv/fleet/Site B.prod.yml", "gpu*,!gpu07")]
    names = [
        {"inventory": path, "limit": limit, "name": internals.state_name(path, limit)}
        for path, limit in cases
    ]
    save_json("monitoring/state-names.json", names)


if __name__ == "__main__":
    save_json("commands.json", internals.command_tree())
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", (RELEASE / "docs/findings.md").read_text())
    ids = sorted(set(re.findall(r"`(.+?)`", " ".join(first_cells))))
    save("finding-ids.txt", "\n".join(ids) + "\n")
    record_state_names()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(Path(__file__).with_name("inventories"), folder, dirs_exist_ok=True)
        shutil.copytree(RELEASE / "inventories", folder, dirs_exist_ok=True)
        for name, text in REFUSED.items():
            (folder / name).write_text(text)
        shutil.copytree(folder, OUTPUT / "inventories", dirs_exist_ok=True)
        save_json("schema.json", without_descriptions(run(folder, "schema")["json"]))
        record_inventories(folder)
        record_scripts(folder)
