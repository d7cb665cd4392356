"""Converge a real API server, and record the ConfigMap with all else that a plan reads.

Usage: record_cluster.py OUTPUT
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import yaml
from recorder import result, save, save_json

from lab.kubernetes import programs
from lab.kubernetes.operator import Operator
from tests.cluster.bed import Bed, api_server

# Takes the place of kubectl and helm on PATH, and notes what the real program answers.
SPY = """\
#!{python}
import json, subprocess, sys
done = subprocess.run([{real!r}, *sys.argv[1:]], stdout=subprocess.PIPE, text=True)
with open({log!r}, "a") as log:
    print(json.dumps([{name!r}, sys.argv[1:], done.returncode, done.stdout]), file=log)
sys.stdout.write(done.stdout)
sys.exit(done.returncode)
"""


def spy_on_programs(bed):
    folder, log = bed.folder / "spies", bed.folder / "spied.jsonl"
    folder.mkdir()
    for name in ("kubectl", "helm"):
        real = shutil.which(name, path=programs.search_path())
        text = SPY.format(python=sys.executable, real=real, log=str(log), name=name)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    bed.env = {"PATH": f"{folder}:{programs.search_path()}"}
    return log


def without_managed_fields(document):
    for item in document.get("items") or [document]:
        item.get("metadata", {}).pop("managedFields", None)
    return document


def answers(log):
    """The objects that were read, by their API path, and what helm printed, by its arguments."""
    objects, helm = {}, {}
    for name, argv, code, out in map(json.loads, log.read_text().splitlines()):
        words = [word for word in argv if not word.startswith("-")]
        if name == "helm":
            helm[" ".join(words)] = out
        elif words[0] == "get" and not code:
            objects[words[1]] = without_managed_fields(json.loads(out))
    return {"objects": objects, "helm": helm}


def record(bed, case, *commands):
    results = []
    for command in commands:
        argv = command.split()
        results.append(result(bed.start(*argv), ["cluster", *argv, "--json"]))
    save_json(f"cluster/{case}.json", results, bed.folder)
    save(f"cluster/{case}.yaml", yaml.safe_dump(bed.inventory), bed.folder)


def main(folder):
    with api_server(folder / "server", "gpu-operator/v26.7.0") as api:
        bed = Bed(api, folder, "kamiwaza")
        bed.inventory["nodes"] = {
            "gpu01": {"kubernetes": {"mig_layout": "gpu23-2x3g40gb"}},
            "gpu02": {"kubernetes": {"exclude": True}},
        }
        del bed.inventory["defaults"]["kubernetes"], bed.cluster["vram_plugin"]
        bed.cluster["operator"]["values"] = {"dcgmExporter": {"enabled": False}}
        api.add_node("gpu01", 4)
        api.add_node("gpu02", 4)
        with Operator(api, mig_gpus=4):
            bed.apply()
            log = spy_on_programs(bed)
            record(bed, "converged", "check", "plan", "apply --yes")
            # Only the ConfigMap knows that these were ours, and so must be taken out again.
            bed.inventory["nodes"] = {"gpu01": None, "gpu02": None}
            del bed.cluster["operator"]["values"], bed.cluster["mig_layouts"]
            record(bed, "settings-withdrawn", "plan")
        save_json("cluster/answers.json", answers(log), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
