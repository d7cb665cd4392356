"""Write our repository files and their keys."""

from typing import Any, Dict, List

from provisioner.remote.network import Network
from provisioner.remote.shell import Reply, change, put, read_bytes


def write_sources(sources: List[Dict[str, Any]], network: Dict[str, Any], check: bool) -> Reply:
    files = []
    # Every key is in hand before the first file is written, so a failure leaves apt as it was.
    for source in sources:
        key = Network(network).key(source)
        files.append((source["key_path"], key))
        # Other sources may name this copy too, so it is never removed.
        if key and source.get("shared_key_path"):
            files.append((source["shared_key_path"], key))
        files.append((source["path"], source["text"].encode() or None))
    stale = [(path, data) for path, data in files if read_bytes(path) != data]

    def work() -> None:
        for path, data in stale:
            put(path, data)

    return change([f"+ {path}" if data else f"- {path}" for path, data in stale], check, work)
