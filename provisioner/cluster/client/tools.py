"""Run the user's kubectl and helm. Every failure is raised as a ClusterError."""

import copy
import json
import re
import shutil
import subprocess
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import yaml

from provisioner.cluster.client import failures
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.paths import collection_of, path_of
from provisioner.cluster.client.reader import Reader
from provisioner.cluster.merge import Document, dig
from provisioner.components.kubernetes.cluster_settings import Cluster

_TIME_LIMIT = 60  # seconds
_WRITE_ATTEMPTS = 9
_WRITE_OPTIONS = "?fieldManager=provisioner&fieldValidation=Strict"
PAGE_SIZE = 500  # as kubectl's
_LIST_ATTEMPTS = 3
# A path that ends in a plural, such as /api/v1/nodes or /apis/apps/v1/namespaces/NAME/daemonsets.
_COLLECTION = re.compile(r"/(api|apis/[^/]+)/[^/]+(/namespaces/[^/]+)?/[^/]+")


def _run(argv: list[str], stdin: str = "", seconds: float = _TIME_LIMIT) -> str:
    program = argv[0]
    try:
        result = subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            # In a session of its own, a write is not cut short by the terminal's Ctrl-C.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise ClusterError(f"{program} is not on PATH: install it") from None
    except OSError as error:
        raise ClusterError(f"{program} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        message = f"the API server cannot be reached: {program} had no answer in {seconds:g} s"
        raise ClusterError(message, Reason.TIMEOUT) from None
    if result.returncode != 0:
        raise failures.error_from(program, result.returncode, result.stderr)
    return result.stdout


def _parse_reply(path: str, reply: str) -> Any:
    try:
        return json.loads(reply)
    except ValueError:
        raise ClusterError(f"what answers for {path} is not a Kubernetes API server") from None


class Tools:
    """kubectl and helm, pointed at the inventory's cluster. Nothing is cached."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def _connection_flags(self, context_flag: str) -> list[str]:
        flags = {"--kubeconfig": self.cluster.kubeconfig, context_flag: self.cluster.context}
        return [f"{flag}={value}" for flag, value in flags.items() if value]

    @cached_property
    def _kubectl(self) -> list[str]:
        program = "oc" if shutil.which("oc") and not shutil.which("kubectl") else "kubectl"
        argv = [program, *self._connection_flags("--context")]
        # Make sure that there is a context. Without one, kubectl would try localhost.
        try:
            _run([*argv, "config", "view", "--minify", "--output=jsonpath={.kind}"])
        except ClusterError as error:
            if not shutil.which(program):
                raise
            raise ClusterError(
                f"no cluster is configured: set cluster.kubeconfig and cluster.context ({error})"
            ) from None
        return [*argv, "--request-timeout=30s", failures.LOG_THE_STATUS]

    def kubectl(self, *argv: str, stdin: str = "", seconds: float = _TIME_LIMIT) -> str:
        return _run([*self._kubectl, *argv], stdin, seconds)

    def helm(self, *argv: str, stdin: str = "", seconds: float = _TIME_LIMIT) -> str:
        return _run(["helm", *self._connection_flags("--kube-context"), *argv], stdin, seconds)

    def helm_json(self, *argv: str) -> Any:
        output = self.helm(*argv, "--output=json")
        try:
            return json.loads(output)
        except ValueError:
            raise ClusterError(f"`helm {argv[0]}` printed something that is not JSON") from None

    def helm_cached(self, *argv: str, identity: str = "") -> str:
        """For an answer that stays the same for as long as `identity` does."""
        return self.helm(*argv)

    def chart_version(self, path: str) -> str:
        """The version of the chart in a local file or folder."""
        output = self.helm_cached("show", "chart", path)
        try:
            return str(yaml.safe_load(output)["version"])
        except (yaml.YAMLError, LookupError, TypeError):
            raise ClusterError(f"`helm show chart` printed no version for {path}") from None

    def get(self, path: str) -> Any:
        """The object at an API path, or None if there is no such object or no such kind.

        A list is read in pages, and returned whole.
        """
        try:
            if _COLLECTION.fullmatch(path.partition("?")[0]):
                return self._list(path)
            return _parse_reply(path, self._read(path))
        except ClusterError as error:
            if error.reason is Reason.NOT_FOUND:
                return None
            raise

    def _read(self, path: str) -> str:
        return self.kubectl("get", "--raw", path)

    def _list(self, path: str) -> Document:
        """Start again if the server drops its snapshot between two pages."""
        for _ in range(_LIST_ATTEMPTS - 1):
            try:
                return self._list_once(path)
            except ClusterError as error:
                if error.reason is not Reason.EXPIRED:
                    raise
        return self._list_once(path)

    def _list_once(self, path: str) -> Document:
        separator = "&" if "?" in path else "?"
        query: dict[str, int | str] = {"limit": PAGE_SIZE}
        items: list[Document] = []
        while True:
            reply = self._read(path + separator + urlencode(query))
            page = _parse_reply(path, reply)
            items += dig(page, "items") or ()
            token = dig(page, "metadata", "continue")
            if not token:
                return {**page, "items": items}
            query["continue"] = token

    def items(self, path: str) -> list[Document]:
        return list((self.get(path) or {}).get("items") or ())

    def post(self, path: str, body: Document, seconds: float = _TIME_LIMIT) -> Any:
        argv = ("create", "--raw", path, "-f", "-")
        return _parse_reply(path, self.kubectl(*argv, stdin=json.dumps(body), seconds=seconds))

    def create(self, item: Document) -> Any:
        return self.post(collection_of(item) + _WRITE_OPTIONS, item)

    def replace(self, item: Document) -> None:
        """Fails with Reason.CONFLICT if the object has changed since it was read."""
        path = path_of(item) + _WRITE_OPTIONS
        self.kubectl("replace", "--raw", path, "-f", "-", stdin=json.dumps(item))

    def edit(self, path: str, change: Callable[[Any], Document | None]) -> Document | None:
        """Read an object, change it and write it. Start again if someone else wrote in between.

        `change` is given a copy of the object, or None if there is none. It returns the object as
        it should be, or None to write nothing. That is also what this method returns.
        """
        for _ in range(_WRITE_ATTEMPTS - 1):
            try:
                return self._edit_once(path, change)
            except ClusterError as error:
                if error.reason not in (Reason.CONFLICT, Reason.ALREADY_EXISTS):
                    raise
        return self._edit_once(path, change)

    def _edit_once(self, path: str, change: Callable[[Any], Document | None]) -> Document | None:
        old = self.get(path)
        new = change(copy.deepcopy(old))
        if new and not old:
            self.create(new)
        elif new and new != old:
            self.replace(new)
        return new

    def delete(self, path: str) -> None:
        """An object that is gone already is no error."""
        try:
            self.kubectl("delete", "--raw", path)
        except ClusterError as error:
            if error.reason is not Reason.NOT_FOUND:
                raise


class FastTools(Tools):
    """For the cluster commands, which read the whole cluster many times over."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._answers: dict[tuple[str, ...], str] = {}

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._kubectl)

    def _read(self, path: str) -> str:
        return self._reader.read(path) or super()._read(path)

    def helm_cached(self, *argv: str, identity: str = "") -> str:
        key = (identity, *argv)
        if key not in self._answers:
            self._answers[key] = self.helm(*argv)
        return self._answers[key]
