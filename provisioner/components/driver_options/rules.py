"""Rules between the module's options and the other settings."""

from provisioner.components.component import BrokenRules
from provisioner.components.driver_options.parameters import shown_value
from provisioner.components.node import Node

_NUMA = "NVreg_EnableUserNUMAManagement"


def broken(node: Node) -> BrokenRules:
    options, owner = node.driver.options, node.driver.owner
    if options and owner in ("operator", "guest"):
        yield "driver.options", f"needs a driver on the host, and driver.owner is {owner}"
    for name in options:
        if any(word.startswith(f"nvidia.{name}=") for word in node.kernel.args):
            yield "driver.options", f"has {name}, which kernel.args sets too: keep one of them"
    driver_manages_memory = options.get("NVreg_CoherentGPUMemoryMode") == "driver"
    if driver_manages_memory and shown_value(_NUMA, options.get(_NUMA, "0")) != "0":
        yield "driver.options", f"has {_NUMA}, which NVreg_CoherentGPUMemoryMode=driver turns off"
