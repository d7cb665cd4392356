"""MKE 3's own API. Its configuration holds secrets, so no reply ever goes into a message."""

import json
import ssl
import urllib.error
import urllib.request
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.components.kubernetes.cluster_settings import Mke

_CONFIG = "/api/ucp/config-toml"
_GRANT = "/collectionGrants/authenticated/swarm/scheduler"


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """Follow none, because the token would be sent to the new address."""


class MkeClient:
    def __init__(self, settings: Mke) -> None:
        self._settings = settings
        self._token: str | None = None
        authority = settings.ca_file.content if settings.ca_file else None
        https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=authority))
        self._opener = urllib.request.build_opener(https, _NoRedirects)

    def read_config(self) -> str:
        return self._call("GET", _CONFIG)

    def write_config(self, text: str) -> None:
        self._call("PUT", _CONFIG, text)

    def grant_scheduling(self) -> None:
        """Let every service account schedule pods on every node."""
        self._call("PUT", _GRANT)

    def _call(self, method: str, path: str, body: str | None = None) -> str:
        if self._token is None:
            self._token = self._log_in()
        try:
            return self._send(method, path, body, "application/toml", self._token)
        except ClusterError as error:
            if error.reason is not Reason.UNAUTHORIZED:
                raise
        # A token lasts an hour, and other logins can end it sooner.
        self._token = self._log_in()
        return self._send(method, path, body, "application/toml", self._token)

    def _log_in(self) -> str:
        password = self._settings.password.read() if self._settings.password else None
        login = json.dumps({"username": self._settings.username, "password": password})
        reply = self._send("POST", "/auth/login", login, "application/json")
        try:
            return str(json.loads(reply)["auth_token"])
        except (ValueError, LookupError, TypeError):
            raise ClusterError(f"{self._settings.url} does not answer like MKE 3") from None

    def _send(
        self, method: str, path: str, body: str | None, media_type: str, token: str | None = None
    ) -> str:
        url = self._settings.url
        headers = {"Accept": media_type if path == _CONFIG else "*/*", "Content-Type": media_type}
        if token is not None:
            headers["Authorization"] = f"Bearer {token}"
        data = None if body is None else body.encode()
        request = urllib.request.Request(f"{url}{path}", data, headers, method=method)
        try:
            with self._opener.open(request, timeout=120 if method == "PUT" else 30) as reply:
                # Strictly: the configuration is written back, so no byte of it may be replaced.
                return str(reply.read().decode("utf-8"))
        except urllib.error.HTTPError as error:
            raise self._refusal(error.code, f"{method} {path}") from None
        except UnicodeDecodeError:
            raise ClusterError(f"MKE at {url} answers {method} {path} in invalid UTF-8") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            message = f"MKE at {url} cannot be reached ({cause})"
            if isinstance(cause, ssl.SSLCertVerificationError):
                message += ": set cluster.mke.ca_file"
            raise ClusterError(message) from None

    def _refusal(self, status: int, request: str) -> ClusterError:
        mke = f"MKE at {self._settings.url}"
        if status == HTTPStatus.UNAUTHORIZED:
            message = f"{mke} rejects cluster.mke.username or its password"
            return ClusterError(message, Reason.UNAUTHORIZED)
        if status == HTTPStatus.FORBIDDEN:
            message = f"{mke} needs cluster.mke.username to be an administrator"
            return ClusterError(message, Reason.ACCESS_DENIED)
        return ClusterError(f"{mke} answers {status} to {request}")
