"""Everything that is read from a node, in one call that changes nothing."""

import importlib
import threading
import time
from functools import partial
from typing import Any, Callable, Dict, Optional, Sequence

from provisioner.remote.shell import Reply, outcome

DEADLINE_SECONDS = 150


def collect(
    components: Sequence[str],
    options: Optional[Dict[str, Dict[str, Any]]] = None,
    network: Optional[Reply] = None,
) -> Reply:
    """Run the sections that each of these components lists in its probe module.

    Those in its `FIRST_SECTIONS` run first, and all in `SECTIONS` side by side. `options` has
    keyword arguments by section. Where they name `network`, it is filled in.
    """
    probes = [importlib.import_module(f"provisioner.components.{c}.probe") for c in components]

    def listed(table: str) -> Dict[str, Callable[[], Reply]]:
        sections: Dict[str, Callable[[], Reply]] = {}
        for probe in probes:
            for name, function in getattr(probe, table, {}).items():
                arguments = dict((options or {}).get(name, {}))
                if "network" in arguments:
                    arguments["network"] = network
                sections[name] = partial(function, **arguments)
        return sections

    first = {name: outcome(section) for name, section in listed("FIRST_SECTIONS").items()}
    return {"probe": {**first, **side_by_side(listed("SECTIONS"), DEADLINE_SECONDS)}}


def side_by_side(sections: Dict[str, Callable[[], Reply]], seconds: float) -> Reply:
    """Each section's result. One that fails or hangs, even in a file read, costs only itself."""
    results = {name: {"failed": True, "msg": f"no answer in {seconds:g} s"} for name in sections}

    def work(name: str) -> None:
        results[name] = outcome(sections[name])

    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in sections]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(results)
