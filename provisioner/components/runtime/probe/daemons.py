"""Ask a running container runtime for its default handler and each handler's options."""

import json
import re
import socket
from typing import Any, Dict, Optional

from provisioner.components.runtime.probe import cri
from provisioner.remote import redact
from provisioner.remote.shell import Reply

SECRET = re.compile("pass|token|secret|auth|credential|env", re.IGNORECASE)


def live(kind: str, address: str) -> Optional[Reply]:
    answer: Optional[Reply]
    try:
        if kind == "docker":
            info = json.loads(_get(address, "/info"))
            answer = docker_handlers(info["Runtimes"], info["DefaultRuntime"])
        elif kind == "crio":
            answer = crio_handlers(_get(address, "/config"))
        else:
            answer = cri.handlers(address)
    except (OSError, ValueError, LookupError):
        return None
    if answer is None:
        return None
    for options in answer["options"].values():
        options.update({name: redact.HIDDEN for name in options if SECRET.search(name)})
    return answer


def docker_handlers(runtimes: Dict[str, Any], default: str) -> Reply:
    return {
        "default": default,
        "options": {n: {"path": r.get("path")} for n, r in runtimes.items()},
    }


def crio_handlers(config: str) -> Reply:
    """From CRI-O's TOML, or several files of it in order. Only paths and names are taken."""
    result: Reply = {"default": "", "options": {}}
    options: Dict[str, str] = {}
    for line in config.splitlines():
        setting = re.match(r"\s*(\w+)\s*=\s*[\"']([^\"']*)", line)
        if line.lstrip().startswith("["):
            table = re.match(r"\[crio\.runtime\.runtimes\.([\w-]+)\]", re.sub(r"[\s\"']", "", line))
            options = result["options"].setdefault(table.group(1), {}) if table else {}
        elif setting and setting.group(1) == "default_runtime":
            result["default"] = setting.group(2)
        elif setting and setting.group(1) in ("runtime_path", "monitor_path", "monitor_cgroup"):
            options[setting.group(1)] = setting.group(2)
    return result


def _get(address: str, path: str) -> str:
    import http.client  # slow, and not needed for containerd

    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(20)
        link.connect(address)
        connection = http.client.HTTPConnection("localhost")
        connection.sock = link
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != 200:
                raise ValueError(response.reason)
            return response.read().decode()
        except http.client.HTTPException as error:
            raise ValueError(error) from None
