"""Write to the node's serial console, so that the controller can tell whether it is attached."""

import glob
import os
import re
import termios
import time
from contextlib import suppress
from typing import List

from provisioner.remote.shell import Reply, read


def announce(text: str) -> Reply:
    active = (read("/sys/class/tty/console/active") or "").split()
    consoles = [name for name in active if not re.fullmatch(r"tty\d*", name)]
    written = []
    for name in consoles or _ports():
        with suppress(OSError, termios.error):
            _write("/dev/" + name, f"\r\n{text}\r\n".encode(), keep_speed=bool(consoles))
            written.append(name)
    return {"ports": written}


def _ports() -> List[str]:
    """Firmware can redirect to a port that Linux does not use. Type 0 has no hardware."""
    kinds = glob.glob("/sys/class/tty/ttyS*/type") + glob.glob("/sys/class/tty/ttyAMA*/type")
    return sorted(path.split("/")[-2] for path in kinds if (read(path) or "0").strip() != "0")


def _write(device: str, data: bytes, keep_speed: bool) -> None:
    port = os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        before = termios.tcgetattr(port)
        if not keep_speed:
            speeds = [termios.B115200, termios.B115200]
            termios.tcsetattr(port, termios.TCSANOW, before[:4] + speeds + before[6:])
        os.write(port, data)
        # Not tcdrain, which waits for ever on a port that flow control has stopped.
        time.sleep(0.3)
        if not keep_speed:
            termios.tcsetattr(port, termios.TCSANOW, before)
    finally:
        os.close(port)
