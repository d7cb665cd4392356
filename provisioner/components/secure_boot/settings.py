"""The settings of a node's kernel, Secure Boot and NVSwitch fabric, with their rules."""

import base64
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo

from provisioner.catalog import boot, certificates
from provisioner.inventory import values
from provisioner.inventory.secrets import Secret
from provisioner.inventory.section import Section
from provisioner.inventory.values import Lowered, PublicFile
from provisioner.remote.arguments import name_of


def _certificate(value: Any, info: ValidationInfo) -> PublicFile:
    path, data = values.local_file(value, info)
    try:
        return PublicFile(path, base64.b64encode(certificates.parse(data).der).decode())
    except ValueError:
        raise ValueError(f"{path} is not an X.509 certificate in DER or PEM form") from None


def _argument(word: str) -> str:
    if (name := name_of(word)) in boot.RESERVED:
        raise ValueError(f"must not set {name}, which decides what the node boots")
    return word


Certificate = Annotated[PublicFile, PlainValidator(_certificate), values.AS_LOCATION]
Argument = Annotated[
    str,
    values.matching(
        r"\w[\w.-]*(=[\w.,:=/+@-]*)?",
        "one kernel argument, with no space, quote or shell character",
    ),
    AfterValidator(_argument),
]
Socket = Annotated[str, values.matching(r"(?=.{,100}$)(/\w[\w.-]*){2,}", "a short absolute path")]


class Kernel(Section):
    upgrade: Annotated[Literal["if-needed", "never", "full"], Lowered] = "if-needed"
    args: tuple[Argument, ...] = ()
    iommu: bool | None = None


class Signing(Section):
    certificate: Certificate | None = None
    key: Secret | None = None


class Ipmi(Section):
    address: values.Host | None = None
    port: Annotated[int, Field(ge=1, le=65535)] = 623
    user: values.User | None = None
    password: Secret | None = None
    cipher_suite: Annotated[int, Field(ge=1, le=17)] | None = None


class Console(Section):
    ipmi: Ipmi = Ipmi()
    command: values.Command | None = None

    @property
    def is_given(self) -> bool:
        return bool(self.ipmi.address or self.command)


class SecureBoot(Section):
    mok_password: Secret | None = None
    signing: Signing = Signing()
    console: Console = Console()


class FabricManager(Section):
    enabled: values.Switch = "auto"
    mode: Annotated[Literal["full", "partitioned"], Lowered] = "full"
    socket: Socket = "/run/nvidia-fabricmanager/socket"
    reset_gpus: bool = False


def broken(
    owner: str, kernel: Kernel, secure_boot: SecureBoot, fabric: FabricManager
) -> Iterator[tuple[str, str]]:
    """The setting to point at, and what to do about it."""
    ipmi, signing = secure_boot.console.ipmi, secure_boot.signing
    if ipmi.address and secure_boot.console.command:
        yield "secure_boot.console.command", "cannot be used with secure_boot.console.ipmi.address"
    for name in ("user", "password"):
        if ipmi.address and not getattr(ipmi, name):
            yield f"secure_boot.console.ipmi.{name}", "is required with the BMC's address"
    if signing.key and not signing.certificate:
        yield "secure_boot.signing.certificate", "is required with secure_boot.signing.key"
    if fabric.enabled is False and fabric.mode == "partitioned":
        yield "fabric_manager.mode", "has no effect with fabric_manager.enabled: false"
    if owner == "guest" and (fabric.enabled is True or fabric.mode == "partitioned"):
        setting = "enabled" if fabric.enabled is True else "mode"
        yield f"fabric_manager.{setting}", "needs a driver on the host, but driver.owner is guest"
    if kernel.iommu and (off := [word for word in kernel.args if word in boot.IOMMU_OFF]):
        yield "kernel.args", f"has {off[0]}, but kernel.iommu is on"
