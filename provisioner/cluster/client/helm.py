"""An installed Helm release, as its last revision that succeeded left it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

import yaml

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document
from provisioner.model.yaml_loader import LOADER
from provisioner.packaging.versions import numbers


@dataclass
class Release:
    tools: Tools
    name: str
    namespace: str
    chart: str  # NAME-VERSION, of the newest revision
    status: str  # of the newest revision
    updated: str  # when that was made

    def is_of(self, chart_name: str) -> bool:
        return bool(re.fullmatch(rf"{chart_name}-v?\d.*", self.chart))

    def has_version(self, version: str) -> bool:
        number = version.lstrip("v")
        return self.chart.endswith((f"-{number}", f"-v{number}"))

    @cached_property
    def _arguments(self) -> list[str]:
        """Unless it is told which, Helm reads the newest revision, even one that has failed."""
        arguments = [self.name, f"--namespace={self.namespace}"]
        if self.status == "deployed":
            return arguments
        history = self.tools.helm_json("history", *arguments)
        good = [
            each["revision"] for each in history if each["status"] in ("deployed", "superseded")
        ]
        return [*arguments, f"--revision={max(good)}"] if good else arguments

    def _get(self, *what: str) -> str:
        return self.tools.helm_cached("get", *what, *self._arguments, identity=self.updated)

    @cached_property
    def values(self) -> Document:
        """Those that it was given, without the chart's defaults."""
        try:
            return dict(json.loads(self._get("values", "--output=json")) or {})
        except ValueError:
            raise ClusterError("`helm get values` printed something that is not JSON") from None

    @cached_property
    def objects(self) -> list[Document]:
        text = self._get("manifest")
        try:
            return [item for item in yaml.load_all(text, LOADER) if isinstance(item, dict)]
        except yaml.YAMLError:
            raise ClusterError("`helm get manifest` printed something that is not YAML") from None


def list_releases(tools: Tools) -> list[Release]:
    options = ("--all-namespaces", "--deployed", "--failed", "--pending", "--max=10000")
    return [
        Release(
            tools,
            entry["name"],
            entry["namespace"],
            entry["chart"],
            entry["status"],
            entry["updated"],
        )
        for entry in tools.helm_json("list", *options)
    ]


def flags_to_take_over_fields(tools: Tools) -> list[str]:
    """Helm 4 stops at a field that someone else has written. Helm 3 never does."""
    if numbers(tools.helm("version", "--template={{.Version}}")) < (4,):
        return []
    return ["--server-side=true", "--force-conflicts"]
