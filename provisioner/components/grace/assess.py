"""Grace's memory mode suits the node's use. These are warnings, since the choice is the site's."""

from collections.abc import Iterator, Mapping

from provisioner.catalog import gpus
from provisioner.components.driver_options.parameters import shown_value
from provisioner.components.facts import Facts
from provisioner.components.grace.facts import GraceFacts
from provisioner.components.node import Node
from provisioner.model.finding import Finding

_PARAMETER = "CoherentGPUMemoryMode"
_OPTION = f"NVreg_{_PARAMETER}"
# The older switch, which the driver sets to 0 whenever it manages the memory itself.
_SWITCH = "EnableUserNUMAManagement"
_SWITCH_OPTION = f"NVreg_{_SWITCH}"
_MODELS = ("GH200", "GB200", "GB300")
# The only driver of which NVIDIA's release notes say that CDMM excludes MIG and GPUDirect Storage.
_DRIVER_WITH_EXCLUSIONS = "580.65.06"


def is_asked_for(node: Node) -> bool:
    """Only an inventory with a setting that bears on the mode is told about it."""
    return bool(node.imex.domain or node.mig or _OPTION in node.driver.options)


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    grace, options, loaded = facts.grace, facts.driver_options, facts.driver.loaded
    if not (is_asked_for(node) and grace and options and loaded):
        return
    if not any(gpus.model(gpu.device) in _MODELS for gpu in facts.gpus.pci):
        return
    mode = _loaded_mode(options.loaded)
    stated = _stated_mode(node)
    if stated is not None and stated not in ("driver", "numa"):
        summary = f'the driver takes {_OPTION}="{stated}" for numa: write driver or numa'
        yield Finding("grace.memory_mode", summary, stated, "driver or numa", "warning")
    elif _PARAMETER in options.loaded:  # before branch 580, there is no such option to advise
        yield from _mode(node, facts, grace, stated or mode, loaded.version)
    if mode != "driver":
        yield from _onlining(grace)


def _loaded_mode(parameters: Mapping[str, str]) -> str:
    """An empty parameter is the driver's default, which is not the same in every branch."""
    is_cdmm = parameters.get(_PARAMETER) == "driver" or parameters.get(_SWITCH) == "0"
    return "driver" if is_cdmm else "numa"


def _stated_mode(node: Node) -> str | None:
    stated = node.driver.options
    if _OPTION in stated:
        return stated[_OPTION]
    if shown_value(_SWITCH_OPTION, stated.get(_SWITCH_OPTION, "1")) == "0":
        return "driver"
    return None


def _mode(
    node: Node, facts: Facts, grace: GraceFacts, mode: str, version: str
) -> Iterator[Finding]:
    """`mode` is the one that the node will have once its options are in effect."""
    excluded = []
    if version == _DRIVER_WITH_EXCLUSIONS:
        if node.mig or node.kubernetes.mig_layout or any(gpu.mig for gpu in facts.gpus.answering):
            excluded.append("MIG")
        if grace.has_gpudirect_storage:
            excluded.append("GPUDirect Storage")
    is_for_kubernetes = bool(node.cluster or facts.has_kubelet) and not node.kubernetes.exclude
    if mode == "driver" and excluded:
        summary = (
            f"driver {version} does not support {' or '.join(excluded)} while it manages the GPUs' "
            f"memory itself (CDMM): set {_OPTION}: numa under driver.options"
        )
        yield Finding("grace.memory_mode", summary, "driver", "numa", "warning")
    elif mode != "driver" and is_for_kubernetes and not excluded:
        summary = (
            "the GPUs' memory is given to the kernel as NUMA nodes, so Kubernetes counts it as the "
            f"node's and any pod can use it: give the driver {_OPTION}=driver (CDMM)"
        )
        yield Finding("grace.memory_mode", summary, "numa", "driver", "warning")


def _onlining(grace: GraceFacts) -> Iterator[Finding]:
    if grace.not_movable:
        summary = (
            f"the memory of {len(grace.not_movable)} GPUs is online but not movable, so the kernel "
            "can keep its own data there: see what onlines it before nvidia-persistenced does"
        )
        yield Finding(
            "grace.onlining", summary, "not movable", "movable", "warning", gpus=grace.not_movable
        )
    elif grace.not_onlined:
        summary = (
            f"the memory of {len(grace.not_onlined)} GPUs could not be onlined: see the journal of "
            "nvidia-persistenced"
        )
        yield Finding(
            "grace.onlining", summary, "failed", "movable", "warning", gpus=grace.not_onlined
        )
