"""Ask a container registry whether it has an image."""

import json
import urllib.error
import urllib.parse
import urllib.request
from http import HTTPStatus
from http.client import HTTPException

_TIME_LIMIT = 5  # seconds
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def is_absent(image: str) -> bool:
    """True only if the registry says so. One that is silent, or wants a login, proves nothing."""
    host, _, rest = image.partition("/")
    repository, _, tag = rest.rpartition(":")
    request = urllib.request.Request(
        f"https://{host}/v2/{repository}/manifests/{tag}",
        headers={"Accept": ", ".join(_MANIFEST_TYPES)},
        method="HEAD",
    )
    try:
        status, challenge = _send(request)
        if status == HTTPStatus.UNAUTHORIZED and (token := _anonymous_token(challenge, repository)):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
            status, _ = _send(request)
    except (OSError, HTTPException, ValueError, LookupError):
        return False
    return status == HTTPStatus.NOT_FOUND


def _send(request: urllib.request.Request) -> tuple[int, str]:
    """The reply's status, and its WWW-Authenticate header."""
    try:
        with urllib.request.urlopen(request, timeout=_TIME_LIMIT) as reply:
            return reply.status, ""
    except urllib.error.HTTPError as error:
        return error.code, error.headers.get("WWW-Authenticate", "")


def _anonymous_token(challenge: str, repository: str) -> str | None:
    """Even a public image needs a token, from the service that the challenge names."""
    _scheme, _, parameters = challenge.partition(" ")
    fields = urllib.request.parse_keqv_list(urllib.request.parse_http_list(parameters))
    realm = fields.pop("realm", "")
    if not realm.startswith("https://"):
        return None
    query = urllib.parse.urlencode(fields | {"scope": f"repository:{repository}:pull"})
    with urllib.request.urlopen(f"{realm}?{query}", timeout=_TIME_LIMIT) as reply:
        return str(json.load(reply)["token"])
