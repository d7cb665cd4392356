"""The images that the values make the cluster pull."""

import re
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException
from json import load

from provisioner.catalog import operator
from provisioner.cluster.desired import drivers, values
from provisioner.cluster.merge import dig
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.model import Inventory

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)


def needed(inventory: Inventory, cluster: Cluster) -> list[str]:
    """At their origin. A tag that is not known here is left off."""
    if cluster.platform == "openshift":
        return []
    chart, found = values.for_operator(inventory, cluster), set()
    for section in values.sections(cluster, chart):
        given = dig(chart, *section.split("."), "tag" if "feature" in section else "version")
        tags = [given or operator.tag(section, cluster.operator.version or "")]
        if section == "driver":
            tags = [pool.tag(cluster) for pool in drivers.pools(inventory)]
        found |= {values.image_of(section, cluster) + (f":{tag}" if tag else "") for tag in tags}
    return sorted(found)


def is_absent(image: str) -> bool:
    """True only if the registry says so. One that is silent, or wants a login, proves nothing."""
    host, _, rest = image.partition("/")
    path, _, tag = rest.rpartition(":")
    request = urllib.request.Request(
        f"https://{host}/v2/{path}/manifests/{tag}", headers={"Accept": _MANIFESTS}, method="HEAD"
    )
    try:
        status, challenge = _ask(request)
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if status == 401 and (realm := fields.pop("realm", "")).startswith("https://"):
            query = urllib.parse.urlencode(fields | {"scope": f"repository:{path}:pull"})
            with urllib.request.urlopen(f"{realm}?{query}", timeout=5) as reply:
                request.add_unredirected_header("Authorization", f"Bearer {load(reply)['token']}")
            status, _ = _ask(request)
    except (OSError, HTTPException, ValueError, LookupError):
        return False
    return status == 404


def _ask(request: urllib.request.Request) -> tuple[int, str]:
    try:
        with urllib.request.urlopen(request, timeout=5) as reply:
            return reply.status, ""
    except urllib.error.HTTPError as error:
        return error.code, error.headers.get("WWW-Authenticate", "")
