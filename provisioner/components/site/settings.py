"""The settings `checks` and `packages`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from provisioner.components.dcgm import names as dcgm
from provisioner.components.driver_extras.names import PURPOSES
from provisioner.components.site.role import RoleReference
from provisioner.components.site.role_variables import RoleVariables
from provisioner.model import values
from provisioner.model.section import ByName, Section
from provisioner.packaging import catalog, package_names
from provisioner.packaging.node.kernel_names import KERNEL

MAX_CHECKS = 50
# The checks run side by side within the probe, which has a deadline of its own.
MAX_CHECK_SECONDS = 120
_KERNEL = re.compile(rf"linux-(image|modules|generic|virtual).*|{KERNEL}(-core|-modules.*)?")
# The driver's metapackages and Fabric Manager, by their names without branch and flavour.
_DRIVER_PURPOSES = (
    *("cuda-drivers", "nvidia-driver", "nvidia-headless"),
    *("cuda-drivers-fabricmanager", "nvidia-fabricmanager"),
)


def _command(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        raise ValueError(
            "must be a list, such as [mountpoint, -q, /scratch]. For a line of shell, write "
            "[sh, -c, 'LINE']"
        )
    words = value if isinstance(value, list | tuple) else []
    if not words or not words[0] or not all(isinstance(w, str) and "\0" not in w for w in words):
        raise ValueError(
            "must be a program and its arguments as a list of plain words, with no secret, such "
            "as [mountpoint, -q, /scratch]"
        )
    if " " in words[0] and not words[0].startswith("/"):
        raise ValueError("needs a comma after each word, as in [mountpoint, -q, /scratch]")
    if operator := next((word for word in words if word in ("|", "&&", "||")), None):
        # The program would get it as an argument, and might well pass.
        raise ValueError(f"has {operator}, but no shell reads it: write [sh, -c, 'LINE']")
    if "/" in words[0] and not words[0].startswith("/"):
        raise ValueError("runs on the node, so its program needs a bare name or an absolute path")
    return tuple(map(str, words))


def _short_enough(duration: str) -> str:
    if values.seconds(duration) > MAX_CHECK_SECONDS:
        raise ValueError(f"must be {MAX_CHECK_SECONDS}s or less, since every probe waits for it")
    return duration


class Check(Section):
    """One check of the site's own."""

    enabled: bool = Field(
        default=True, description="`false` turns off a check that a farther layer gives."
    )
    command: Annotated[tuple[str, ...], BeforeValidator(_command)] = Field(
        default=(),
        description=(
            "A program on the node and its arguments. It runs as root in every probe, must change "
            "nothing, and passes by exiting with 0."
        ),
    )
    timeout: Annotated[values.Duration, AfterValidator(_short_enough)] = Field(
        default="30s",
        description=f"How long the command may take, up to {MAX_CHECK_SECONDS} s. Then it fails.",
    )
    impact: Annotated[Literal["down", "at_risk", "drift"], values.Lowered] = Field(
        default="drift", description="What its failure means for GPU work."
    )
    role: RoleReference | None = Field(
        default=None,
        description=(
            "The Ansible role that mends it: a path, or the full name of a role in an installed "
            "collection."
        ),
    )
    vars: RoleVariables = Field(
        default={}, description="The role's variables. Any of them may be a secret."
    )
    disruption: Annotated[Literal["safe", "restart", "reboot"], values.Lowered] | None = Field(
        default=None,
        description=(
            "How much the role disturbs the node's work. It is required with `role`. With "
            "`reboot`, the node is rebooted after the role if the check still fails."
        ),
    )
    role_timeout: values.Duration = Field(
        default="30m", description="How long the role may take. Then it fails."
    )


def _plain_package(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([\w.+-]*[\w+])?", name, re.ASCII):
        raise ValueError("must be the bare name of one package, with no version, path or wildcard")
    if name in catalog.TOOLKIT or _KERNEL.fullmatch(name) or catalog.is_module(name):
        raise ValueError("is part of the GPU stack: see the settings driver, toolkit and kernel")
    if _is_the_drivers(name):
        raise ValueError(
            "is part of the driver, and must follow its version: see the settings driver, "
            "driver.extras and fabric_manager"
        )
    if name in (dcgm.CORE, dcgm.PROPRIETARY, dcgm.EXPORTER):
        raise ValueError("is part of DCGM: see the setting dcgm")
    return name


def _is_the_drivers(name: str) -> bool:
    """Other software of NVIDIA's, such as nvidia-cuda-toolkit or nvidia-gds, is not."""
    purpose = package_names.purpose(name)
    return (
        (catalog.is_nvidias(name) and package_names.named_branch(name) is not None)
        or package_names.is_essential(name)
        or purpose in _DRIVER_PURPOSES
        or any(purpose in purposes for purposes in PURPOSES.values())
    )


CheckName = Annotated[
    str,
    values.matching(
        r"(?=.{1,40}$)[A-Za-z0-9]+([_-][A-Za-z0-9]+)*",
        "a name of up to 40 letters and digits, with single dashes or underscores between them",
    ),
]
Checks = Annotated[dict[CheckName, Check], AfterValidator(ByName)]
Packages = tuple[Annotated[str, AfterValidator(_plain_package)], ...]


def enabled(checks: dict[str, Check]) -> dict[str, Check]:
    return {name: check for name, check in checks.items() if check.enabled}
