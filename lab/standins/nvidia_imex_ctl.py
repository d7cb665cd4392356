#!/usr/bin/python3 -BS
"""nvidia-imex-ctl [-c FILE] -q | -N: asks the local daemon, and for -N each node of its list."""

import sys
import time
from typing import Any

from imex_protocol import ask, read_config

LEGEND = """\
Connectivity Table Legend:
I - Invalid - Node wasn't reachable, no connection status available
N - Never Connected
R - Recovering - Connection was lost, but clean up has not yet been triggered.
D - Disconnected - Connection was lost, and clean up has been triggreed.
A - Authenticating - If GSSAPI enabled, client has initiated mutual authentication.
!V! - Version mismatch, communication disabled.
!M! - Node map mismatch, communication disabled.
C - Connected - Ready for operation
"""


def report(states: dict[str, dict[str, Any] | None], own_address: str) -> str:
    lines = [LEGEND, time.strftime("%-m/%-d/%Y %H:%M:%S.000"), "Nodes:"]
    for index, (address, state) in enumerate(states.items()):
        host = f"* {address} *" if address == own_address else f"- {address}"
        status, version = ("READY", state["version"]) if state else ("UNAVAILABLE", "")
        lines.append(f"Node #{index:<4}{host:<17} - {status:<20} - Version: {version}".rstrip())
    lines += ["", " Nodes From\\To  " + "".join(f"{n:<4}" for n in range(len(states))).rstrip()]
    for index, state in enumerate(states.values()):
        cells = [state["links"].get(address, "I") if state else "I" for address in states]
        lines.append(f"{index:>8}{'':7}" + "".join(f"{cell:^3} " for cell in cells).rstrip())
    # Daemons that refuse each other are still READY, and their domain is still UP.
    lines += ["", f"Domain State: {'UP' if all(states.values()) else 'DEGRADED'}"]
    return "\n".join(lines)


def main(argv: list[str]) -> None:
    port = read_config(argv)["IMEX_CMD_PORT"]
    local = ask("127.0.0.1", port)
    if local is None:
        sys.exit("failed to connect to the IMEX daemon")
    if "-q" in argv:
        print("READY")
    elif "-N" in argv and "-j" not in argv:
        print(report({address: ask(address, port) for address in local["nodes"]}, local["address"]))
    else:
        sys.exit("the lab's nvidia-imex-ctl knows only -c, -q and -N")


if __name__ == "__main__":
    main(sys.argv[1:])
