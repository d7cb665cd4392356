"""A node whose GPUs the DRA driver hands to KubeVirt's virtual machines, claim by claim."""

from collections.abc import Iterator

from provisioner.catalog.gpus import FIRST_DRA_BRANCH
from provisioner.components.facts import Facts
from provisioner.components.kernel.facts import KernelFacts
from provisioner.components.node import Node
from provisioner.components.passthrough.facts import PassthroughFacts
from provisioner.components.passthrough.fixes import StopDcgm
from provisioner.components.runtime import containerd
from provisioner.components.runtime.selection import runtime_in_use
from provisioner.model.finding import Disruption, Finding
from provisioner.packaging.versions import branch


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if not node.hosts_virtual_machines:
        return
    if facts.passthrough.dcgm is None:
        summary = "these facts were saved without cluster.sandbox: kubevirt"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    yield from _machine(facts.kernel)
    loaded = facts.driver.loaded
    if loaded and node.driver.owner != "host" and branch(loaded.version) < FIRST_DRA_BRANCH:
        summary = f"the DRA driver needs driver {FIRST_DRA_BRANCH} or later, not {loaded.version}"
        yield Finding("passthrough.driver", summary, loaded.version, str(FIRST_DRA_BRANCH))
    yield from _runtime(node, facts)
    yield from _holders(facts, facts.passthrough)


def _machine(kernel: KernelFacts) -> Iterator[Finding]:
    if "hypervisor" in kernel.flags:
        summary = "passthrough needs bare metal, and this node is a virtual machine"
        yield Finding("passthrough.virtual_machine", summary, "a virtual machine", "bare metal")
    elif not (kernel.kvm or {"vmx", "svm"} & {*kernel.flags}):
        summary = "the CPU's virtualisation is off: turn it on in the firmware's setup"
        yield Finding("passthrough.virtualisation", summary, "off", "on")


def _runtime(node: Node, facts: Facts) -> Iterator[Finding]:
    used = facts.runtime.running.get(runtime_in_use(node, facts) or "")
    if not used:
        return
    if used.kind == "docker":
        summary = "Kubernetes cannot pass CDI devices to Docker: use containerd or CRI-O"
    elif used.kind == "containerd" and used.version < (1, 7):
        summary = "containerd has CDI from 1.7 on: upgrade it"
    elif containerd.lacks_cdi(used) and not (node.toolkit.owner == "host" and used.managed):
        summary = f"{used.kind} has CDI off: set enable_cdi = true for its CRI plugin"
    else:
        return
    yield Finding("passthrough.runtime", summary, "no CDI", "CDI")


def _holders(facts: Facts, found: PassthroughFacts) -> Iterator[Finding]:
    if found.dcgm:
        summary = "DCGM holds the GPUs open, so none can be bound to vfio-pci"
        yield Finding(
            "passthrough.dcgm",
            summary,
            ", ".join(found.dcgm),
            "off",
            fix=StopDcgm(units=tuple(found.dcgm)),
            disruption=Disruption.RESTART,
        )
    elif any(name in ("nv-hostengine", "dcgm-exporter") for name in facts.gpus.users.values()):
        summary = "DCGM runs here outside systemd, and holds the GPUs open: remove its pod"
        yield Finding("passthrough.dcgm", summary, "running", "off")
    users = facts.gpus.users.items()
    named = [f"{name} ({pid})" for pid, name in users if not name.startswith(("nv-fab", "qemu"))]
    if holders := ", ".join(sorted(named)):
        summary = f"no GPU that is open can be bound to vfio-pci, and these have one: {holders}"
        yield Finding("passthrough.holders", summary, holders, "none", "warning")
