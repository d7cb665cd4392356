"""An API server, an example inventory pointed at it, and the real command."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import yaml

from lab.kubernetes import charts, operator, programs, server
from provisioner.inventory.names import expand
from tests import preloaded
from tests.beds import ROOT, missing, reference
from tests.nodes.fleet import PROVISIONER, judged

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
# Should a test forget to name its own server, nothing leaves the machine.
NO_WAY_OUT = {"https_proxy": "http://127.0.0.1:1", "no_proxy": "127.0.0.1"}


def definitions(name):
    return reference(f"cluster-ref/{name}/crds")


@contextmanager
def api_server(folder, *crds, **options):
    if need := programs.unmet_need():
        missing(need)
    with server.started(folder, **options) as started:
        if crds:
            started.install_definitions(*map(definitions, crds))
        yield started


def _at_closed_ports(nodes):
    """`cluster apply` asks the nodes for their pauses, and an example's must not be contacted."""
    named = {name: nodes[pattern] or {} for pattern in nodes for name in expand(pattern)}
    return {
        name: settings | {"address": f"127.0.0.{number}", "ssh": {"port": 1}}
        for number, (name, settings) in enumerate(named.items(), 1)
    }


class Bed:
    def __init__(self, api, folder, example):
        self.api, self.folder, self.env = api, folder, {}
        self.inventory = yaml.safe_load((ROOT / f"inventories/{example}.yaml").read_text())
        self.cluster = self.inventory["cluster"]
        self.cluster |= {"kubeconfig": str(api.kubeconfig), "timeout": "40s"}
        for name, chart in (("operator", "gpu-operator"), ("vram_plugin", "vram-plugin")):
            if name in self.cluster and self.cluster.get("platform") != "openshift":
                version = self.cluster[name]["version"]
                self.cluster[name]["chart"] = str(charts.write(folder, chart, version))

    def use_operator(self, version):
        """Asks for another version of the Operator, and gives it that version's chart."""
        self.cluster["operator"]["version"] = version
        if "chart" in self.cluster["operator"]:
            chart = charts.write(self.folder, "gpu-operator", version)
            self.cluster["operator"]["chart"] = str(chart)

    def _write_inventory(self):
        inventory = self.inventory | {"nodes": _at_closed_ports(self.inventory.get("nodes") or {})}
        (self.folder / "inventory.yaml").write_text(yaml.safe_dump(inventory))

    def _environment(self, env):
        own = {"PATH": programs.search_path(), "HOME": str(self.folder), **NO_WAY_OUT}
        return {**os.environ, **own, **self.env, **env}

    def start(self, *argv, **env):
        self._write_inventory()
        return subprocess.Popen(
            [*PROVISIONER, "cluster", *argv, "--json"],
            cwd=self.folder,
            env=self._environment(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def attempt(self, *argv, meanwhile=None, **env):
        """The finished process, whatever its exit code."""
        self._write_inventory()
        argv = ["cluster", *argv, "--json"]
        return preloaded.run(argv, self.folder, self._environment(env), meanwhile)

    def run(self, expect, *argv, **env):
        return Report(judged(self.attempt(*argv, **env), expect))

    def apply(self, expect=0, *argv, allow="restart"):
        return self.run(expect, "apply", "--yes", "--allow", allow, *argv)

    def everything(self):
        """The version of every object that the tool could write, once the Operator is at rest."""
        kinds = self.api.run("kubectl", "api-resources", "-o", "name", "--verbs=list").split()
        words = ("nvidia", "kubevirt", "claimtemp", "configmap", "secret", "namespace", "node")
        wanted = ",".join(kind for kind in kinds if any(word in kind for word in words))

        def read():
            items = json.loads(self.api.run("kubectl", "get", "-A", wanted, "-o", "json"))["items"]
            return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in items}

        latest = read()
        for _ in range(30):
            time.sleep(0.7)  # longer than any stand-in pauses in its work
            earlier, latest = latest, read()
            if earlier == latest:
                return latest
        raise AssertionError("the cluster does not come to rest")

    def is_settled(self):
        before = self.everything()
        return (self.apply().changes, self.everything()) == ([], before)

    def labels(self, node):
        """Without those that the Operator and the programs on the node have written."""
        metadata = self.api.get(f"/api/v1/nodes/{node}")["metadata"]
        theirs = {
            key.removeprefix("f:")
            for entry in metadata["managedFields"]
            if entry["manager"] in operator.MANAGERS
            for key in entry["fieldsV1"].get("f:metadata", {}).get("f:labels", ())
        }
        labels = metadata.get("labels", {})
        return {key: value for key, value in labels.items() if key not in theirs}


class Report:
    def __init__(self, result):
        self.text, document = result.out + result.err, json.loads(result.out)
        parts = [document["cluster"], *document["nodes"].values()]
        self.findings = {f["id"]: f for part in parts for f in part["findings"]}
        self.errors = sorted(id for id, f in self.findings.items() if f["severity"] == "error")
        self.changes = [change["summary"] for part in parts for change in part["changes"]]
        self.cause = "".join(part["error"]["cause"] for part in parts if part["error"])
