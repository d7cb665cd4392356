"""Register with Red Hat, and turn its repositories on."""

import json
import subprocess
from typing import Any, Dict, List

from provisioner.components.subscription.probe import PROGRAM, collect
from provisioner.remote.network import Network
from provisioner.remote.redact import HIDDEN
from provisioner.remote.shell import Failure, Reply, change, read, run, tail

# subscription-manager takes credentials only as arguments. It is a Python script, so they can be
# handed to it inside its own process, where the process list does not show them. There they can
# also be kept out of its log, which would quote a key that the server rejects.
_IN_PROCESS = """
import json, logging, runpy, sys
sys.argv, secrets = json.load(sys.stdin)
plain = logging.Formatter.format

def redacted(self, record):
    text = plain(self, record)
    for secret in secrets:
        text = text.replace(secret, "<redacted>")
    return text

logging.Formatter.format = redacted
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def subscribe(
    release: str, credentials: Dict[str, Any], network: Dict[str, Any], check: bool
) -> Reply:
    link = Network(network)
    state = collect(bool(release), network)
    if not state:
        raise Failure("subscription-manager is not installed")
    steps: List[List[str]] = []
    if not state["manage_repos"]:
        steps.append(["config", "--rhsm.manage_repos=1"])
    if release and release not in state.get("release", "").split():
        steps.append(["release", "--set=" + release])
    if steps or not state["entitled"] or "[" not in (read("/etc/yum.repos.d/redhat.repo") or ""):
        # The second makes subscription-manager write redhat.repo, which we never do.
        steps += [["refresh"], ["repos", "--list"]]

    def work() -> None:
        if not state["registered"]:
            _register(credentials, link)
        for step in steps:
            done = run([PROGRAM, *step], 300, link.environment())
            if done.rc:
                raise Failure(link.scrub(f"subscription-manager {step[0]} failed: {done.tail(4)}"))

    due = steps if state["registered"] else [["register"], *steps]
    return change([f"~ subscription-manager {' '.join(step)}" for step in due], check, work)


def _register(credentials: Dict[str, Any], link: Network) -> None:
    argv = [
        PROGRAM,
        "register",
        *(f"--{name}={value}" for name, value in credentials.items() if value),
    ]
    secrets = [credentials[name] for name in ("activationkey", "password") if credentials[name]]
    interpreter = (read(PROGRAM) or "").partition("\n")[0][2:].split()
    try:
        done = subprocess.run(
            [*interpreter, "-c", _IN_PROCESS],
            input=json.dumps([argv, secrets]).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": "/usr/sbin:/usr/bin", "LC_ALL": "C.UTF-8", **link.environment()},
            timeout=600,
        )
    except subprocess.TimeoutExpired:
        raise Failure("Red Hat's server did not answer the registration in 600 s") from None
    if done.returncode:
        said = link.scrub(done.stdout.decode("utf-8", "replace"))
        for secret in secrets:
            said = said.replace(secret, HIDDEN)
        raise Failure("the registration was refused; check the rhel settings: " + tail(said, 4))
