"""What DCGM's two services answer, and what this tool has done to them."""

import os
import re
from typing import Dict, List, Optional

from provisioner.packaging.node import claims
from provisioner.remote import dcgm_names, evidence, journal, units
from provisioner.remote.shell import Reply, run

RECORD = "dcgm"  # in the journal, and the setting that its packages are claimed for
UNITS = {"engine": dcgm_names.ENGINE_UNITS, "exporter": dcgm_names.EXPORTER_UNITS}
ANSWER_SECONDS = 20
_DEFAULT_ADDRESS = ":9400"
# Where to ask, by the host in the exporter's address.
_LOOPBACK = {
    **dict.fromkeys(("", "0.0.0.0", "[::]", "localhost", "127.0.0.1"), "127.0.0.1"),
    "[::1]": "::1",
}
_MAX_METRICS_BYTES = 4 << 20


def collect(engine: bool = False, exporter: bool = False) -> Reply:
    """It starts no process, unless a service is wanted or there is something of ours to undo."""
    packages, our_units = claims.of(RECORD), recorded_units()
    states = {}
    if engine or packages or our_units:
        states = units.show(dcgm_names.UNITS)
    return {
        "our_packages": packages,
        "our_units": our_units,
        "at_boot": _linked_for_boot(),
        "units": states,
        "engine": ask_engine() if engine else None,
        "exporter": ask_exporter(unit_of("exporter", states)) if exporter else None,
    }


def recorded_units() -> Dict[str, Dict[str, bool]]:
    """The units that this tool has enabled, each with whether it `was_running` before."""
    recorded: Dict[str, Dict[str, bool]] = journal.load().get(RECORD, {}).get("units", {})
    return recorded


def unit_of(service: str, states: Dict[str, Dict[str, str]]) -> Optional[str]:
    """The unit that runs the service or, if none does, the first that could."""
    present = [name for name in UNITS[service] if name in states]
    running = [name for name in present if states[name]["ActiveState"] == "active"]
    return next(iter(running or present), None)


def _linked_for_boot() -> List[str]:
    """For `init --discover`, which knows no settings yet, and so gets no more than this."""
    links = units.boot_links("*dcgm*.service", wanted_by="multi-user.target")
    return sorted(os.path.basename(link) for link in links if os.path.exists(link))


def ask_engine() -> Reply:
    """Unlike `dcgmi diag`, this starts no engine of its own."""
    done = run(["dcgmi", "discovery", "-l"], ANSWER_SECONDS)
    # The GPUs come first. It can still fail over the NvSwitches, the NICs or the CPUs.
    gpus = re.findall(r"PCI Bus ID: +([0-9A-Fa-f:.]+)", done.out)
    if done.rc and not gpus:
        return {"error": _one_line(done.tail(1)) or f"dcgmi exits with {done.rc}", "gpus": []}
    return {"error": "", "gpus": gpus}


def ask_exporter(unit: Optional[str]) -> Reply:
    """`is_asked` is false for one that was set up to need TLS, or to avoid the loopback."""
    argv = [word for line in units.exec_lines(unit)[-1:] for word in line.split()] if unit else []
    address = units.option(argv, "-a|--?address") or _DEFAULT_ADDRESS
    host, _, port = address.strip("\"'").rpartition(":")
    if host not in _LOOPBACK or not port.isdigit() or units.option(argv, "--?web-config-file"):
        return {"is_asked": False, "error": ""}
    return {"is_asked": True, "error": _scrape(_LOOPBACK[host], int(port))}


def _scrape(host: str, port: int) -> str:
    """Returns why there are no metrics, if there are none. No proxy is used."""
    import http.client  # slow, and needed on few nodes

    connection = http.client.HTTPConnection(host, port, timeout=ANSWER_SECONDS)
    try:
        connection.request("GET", "/metrics")
        response = connection.getresponse()
        body = response.read(_MAX_METRICS_BYTES)
    except (OSError, http.client.HTTPException) as error:
        return f"port {port} does not answer: {_one_line(str(error))}"
    finally:
        connection.close()
    if response.status != 200:
        return f"port {port} answers with the status {response.status}"
    if not re.search(rb'(?m)^\w+\{gpu="\d+"', body):
        return f"port {port} answers, but with no metric of a GPU"
    return ""


def _one_line(text: str) -> str:
    return " ".join(evidence.quoted(text.splitlines()[:1]))


SECTIONS = {"dcgm": collect}
