"""Answer one request from the controller."""

import importlib
import json
import os
import sys
from typing import Any, Dict

from provisioner.remote import gpu_users, lease
from provisioner.remote.shell import outcome

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def serve(request: Dict[str, Any], marker: str) -> None:
    os.environ.update(LC_ALL="C", PATH=SYSTEM_PATH + ":" + os.environ.get("PATH", SYSTEM_PATH))
    os.umask(0o022)
    os.chdir("/")
    reply = outcome(lambda: _call(request))
    sys.stdout.write("\n" + marker + json.dumps(reply) + "\n")
    sys.stdout.flush()
    # A thread may still be waiting on a process that the kernel will not let die.
    os._exit(0)


def _call(request: Dict[str, Any]) -> Dict[str, Any]:
    function = getattr(importlib.import_module(request["module"]), request["function"])
    token = request.get("token")
    if token:
        lease.renew(token)
    if request.get("only_if_idle"):
        gpu_users.require_idle()
    result: Dict[str, Any] = function(**request["arguments"])
    return result
