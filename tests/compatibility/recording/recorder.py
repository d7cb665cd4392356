"""What the recording scripts share. They run with an exported release on PYTHONPATH."""

import getpass
import json
import socket
import sys
from pathlib import Path

# The folder of the release that is being recorded.
OUTPUT = Path(sys.argv[1]).resolve()


def anonymous(text, folder=None):
    """The text, without what identifies the machine that records it."""
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    text = text.replace(boot_id, "00000000-0000-4000-8000-000000000000")
    text = text.replace(f"{getpass.getuser()}@{socket.gethostname()}", "ana@controller")
    if folder:
        text = text.replace(str(folder), "/srv/fleet")
    return text


def save(name, text, folder=None):
    """`folder` is where the command ran. It is called /srv/fleet in every recording."""
    path = OUTPUT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(anonymous(text, folder))


def save_json(name, document, folder=None):
    save(name, json.dumps(document, indent=1) + "\n", folder)


def result(process, argv):
    """Waits for a command that prints JSON, and returns what a script would see of it."""
    out, err = process.communicate()
    assert out, err
    return {"argv": list(argv), "exit": process.returncode, "json": json.loads(out)}
