"""MKE's own configuration and its scheduling grant. Its file holds secrets, and is never shown."""

import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from functools import cache, cached_property
from http.client import HTTPException
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.record import remember
from provisioner.cluster.steps import Phase, Step, View
from provisioner.components.kubernetes.settings import Mke
from provisioner.model.finding import Disruption, Finding

_CONFIG, _GRANT = "/api/ucp/config-toml", "/collectionGrants/authenticated/swarm/scheduler"
_OPERANDS = (
    *("gpu-feature-discovery", "driver", "container-toolkit", "operator-validator"),
    *("device-plugin", "dcgm-exporter", "mig-manager"),
)
_PLUGIN = "nvidia_device_plugin"


def merged(text: str, namespace: str) -> tuple[str, list[str]]:
    """The file with our settings, and what that took. Lists are only ever added to."""
    wanted: dict[str, dict[str, Any]] = {
        "cluster_config": {
            _PLUGIN: False,
            "priv_attributes_allowed_for_user_accounts": [
                "hostbindmounts",
                "privileged",
                "hostPID",
            ],
            "priv_attributes_user_accounts": [f"{namespace}:gpu-operator"],
            "priv_attributes_allowed_for_service_accounts": [
                *("hostbindmounts", "privileged", "hostIPC", "hostPID")
            ],
            "priv_attributes_service_accounts": [f"{namespace}:nvidia-{n}" for n in _OPERANDS],
        },
        "scheduling_configuration": {"enable_admin_ucp_scheduling": True},
    }
    try:
        document, changes = tomlkit.parse(text), []
        for name, settings in wanted.items():
            table = document.setdefault(name, tomlkit.table())
            for key, value in settings.items():
                if isinstance(value, list):
                    present = list(table.get(key, ()))
                    added = [x for x in value if x.lower() not in map(str.lower, present)]
                    changes += [f"+ {key}: {item}" for item in added]
                    table.update({key: present + added} if added else {})
                elif table.get(key) != value:
                    changes.append(f"{'~' if key in table else '+'} {key} = {json.dumps(value)}")
                    table[key] = value
    except (TOMLKitError, TypeError, AttributeError):
        raise ClusterError("MKE's configuration is not the TOML that was expected") from None
    return tomlkit.dumps(document), changes


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """The token would go along."""


class Client:
    def __init__(self, settings: Mke) -> None:
        self._settings = settings
        trust = ssl.create_default_context(
            cadata=settings.ca_file.content if settings.ca_file else None
        )
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=trust), _NoRedirects
        )

    @cached_property
    def _token(self) -> str:
        password = self._settings.password
        login = {"username": self._settings.username, "password": password and password.read()}
        reply = self._send("POST", "/auth/login", json.dumps(login), "json", {})
        try:
            return str(json.loads(reply)["auth_token"])
        except (ValueError, LookupError, TypeError):
            raise ClusterError(f"{self._settings.url} does not answer like MKE 3") from None

    def call(self, method: str, path: str, body: str | None = None) -> str:
        for is_last in (False, True):
            try:
                return self._send(
                    method, path, body, "toml", {"Authorization": f"Bearer {self._token}"}
                )
            except ClusterError as error:
                # A token lasts an hour, and other logins can end it sooner.
                if (
                    is_last
                    or error.reason is not Reason.UNAUTHORIZED
                    or not self.__dict__.pop("_token", None)
                ):
                    raise
        raise AssertionError

    def _send(
        self, method: str, path: str, body: str | None, form: str, own: dict[str, str]
    ) -> str:
        url, kind = self._settings.url, f"application/{form}"
        headers = {"Accept": kind if path == _CONFIG else "*/*", "Content-Type": kind, **own}
        data = None if body is None else body.encode()
        request = urllib.request.Request(f"{url}{path}", data, headers, method=method)
        try:
            with self._opener.open(request, timeout=120 if method == "PUT" else 30) as reply:
                return str(reply.read().decode())
        except urllib.error.HTTPError as error:
            cause = {
                401: "rejects cluster.mke.username or its password",
                403: "needs cluster.mke.username to be an administrator",
            }.get(error.code, f"answers {error.code} to {method} {path}")
            kind_of_error = Reason.UNAUTHORIZED if error.code == 401 else Reason.OTHER
            raise ClusterError(f"MKE at {url} {cause}", kind_of_error) from None
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            hint = ": set cluster.mke.ca_file" * isinstance(reason, ssl.SSLCertVerificationError)
            raise ClusterError(f"MKE at {url} cannot be reached ({reason}){hint}") from None


# One login a run: an eleventh would end one of the user's own.
_client = cache(Client)


def assess(view: View) -> Iterator[Finding]:
    cluster = view.cluster
    if cluster.platform != "mke":
        return
    if not cluster.mke.url:
        summary = "without cluster.mke.url, MKE's settings are not checked: see `cluster render`"
        yield Finding("mke.unmanaged", summary, "unknown", "", "warning")
        return
    client = _client(cluster.mke)
    text = client.call("GET", _CONFIG)

    def configure() -> None:
        # Read again: MKE takes the whole file, and would lose an edit made since the plan.
        client.call("PUT", _CONFIG, merged(client.call("GET", _CONFIG), cluster.namespace)[0])

    def grant() -> None:
        client.call("PUT", _GRANT)
        remember(view.live.tools, {"mke/grant": True})

    if changes := merged(text, cluster.namespace)[1]:
        step = Step(
            "update MKE's configuration", Phase.FOUNDATIONS, configure, tuple(changes), True
        )
        stops_plugin = any(line.startswith(f"~ {_PLUGIN}") for line in changes)
        level = Disruption.RESTART if stops_plugin and view.live.gpu_pods else Disruption.SAFE
        summary = "MKE does not allow what the Operator's pods need"
        yield Finding(
            "mke.config", summary, f"{len(changes)} settings", "", fix=step, disruption=level
        )
        yield from _widened(text, changes, cluster.namespace)
    if "mke/grant" not in view.live.record:
        step = Step("let service accounts schedule on every node", Phase.FOUNDATIONS, grant)
        summary = "the validator may not be allowed to start its pod on a node"
        yield Finding("mke.grant", summary, "not granted from here", "granted", fix=step)


def _widened(text: str, changes: list[str], namespace: str) -> Iterator[Finding]:
    table = tomlkit.parse(text).get("cluster_config", {})
    others = [
        account
        for kind in ("user", "service")
        if any(f"allowed_for_{kind}" in line for line in changes)
        for account in table.get(f"priv_attributes_{kind}_accounts", ())
        if not account.startswith(f"{namespace}:")
    ]
    if names := ", ".join(others):
        summary = f"one list of privileges covers all accounts, so these gain too: {names}"
        yield Finding("mke.widens", summary, names, "", "warning")
