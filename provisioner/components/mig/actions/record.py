"""The layouts that we have given the GPUs, and the script that makes them."""

from shlex import quote
from typing import Any, Dict, List, Optional

from provisioner.remote import journal
from provisioner.remote.gpu_daemons import MONITORS, StoppedDaemons

FILE = "gpu-mig.json"
STOPPED = StoppedDaemons("mig", MONITORS)  # during a change of layout
Instance = Dict[str, Any]  # the fields of a `catalog.mig.GpuInstance`
# By the GPU's bus address: our `layout`, the one that it had `before`, and the `instances` that a
# boot is to make. A layout has a count for each profile, and is None for a whole GPU.
Record = Dict[str, Dict[str, Any]]

_SCRIPT = """\
#!/bin/sh
# Managed by provisioner. It destroys nothing: a GPU that has instances is left as it is.
status=0

is_empty() {{
    ! nvidia-smi mig -i "$1" -lgi | grep -q ' MIG [0-9]'
}}
turn_mig_on() {{
    mode=$(nvidia-smi -i "$1" --query-gpu=mig.mode.current --format=csv,noheader)
    [ "$mode" = Enabled ] || nvidia-smi -i "$1" -mig 1
}}
# Takes a GPU, the GPU instance to make on it, and the compute instances that share that.
make_shared() {{
    made=$(nvidia-smi mig -i "$1" -cgi "$2") || {{ echo "$made"; return 1; }}
    id=$(echo "$made" | sed -n 's/^Successfully created GPU instance ID *\\([0-9]*\\).*/\\1/p')
    nvidia-smi mig -i "$1" -gi "$id" -cci "$3"
}}

{gpus}
exit $status
"""
_GPU = """\
if is_empty {gpu}; then
    turn_mig_on {gpu} &&
        {commands} || status=1
fi
"""


def load() -> Record:
    document = journal.load_document(FILE, {"gpus": dict})
    record: Record = document["gpus"] if document else {}
    for entry in record.values():
        if not (isinstance(entry, dict) and entry.keys() >= {"layout", "before", "instances"}):
            raise journal.damaged(FILE)
    return record


def save(record: Record) -> None:
    with journal.exclusive():
        document = {"version": journal.VERSION, "gpus": record}
        journal.save_document(FILE, document if record else None)


def boot_script(record: Record) -> Optional[str]:
    instances = {gpu: entry["instances"] for gpu, entry in record.items() if entry["instances"]}
    return script(instances) if instances else None


def script(instances: Dict[str, List[Instance]]) -> str:
    """It makes these GPU instances, which are given by their GPU's bus address."""
    gpus = [
        _GPU.format(gpu=quote(gpu), commands=" &&\n        ".join(commands(gpu, instances[gpu])))
        for gpu in sorted(instances)
    ]
    return _SCRIPT.format(gpus="".join(gpus))


def commands(gpu: str, instances: List[Instance]) -> List[str]:
    """Each instance is given its place, since the driver's own choice can leave no room."""
    lines = []
    undivided = [_with_place(each) for each in instances if not each["compute_instances"]]
    if undivided:
        lines.append(["nvidia-smi", "mig", "-i", gpu, "-cgi", ",".join(undivided), "-C"])
    for each in instances:
        if each["compute_instances"]:
            lines.append(
                ["make_shared", gpu, _with_place(each), ",".join(each["compute_instances"])]
            )
    return [" ".join(map(quote, words)) for words in lines]


def _with_place(instance: Instance) -> str:
    return f"{instance['profile']}:{instance['start']}"
