"""The settings of Secure Boot: the key that signs modules, and how it is enrolled."""

import base64
from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo

from provisioner.catalog import certificates
from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import NotIntent, Section
from provisioner.model.values import PublicFile


def _certificate(value: Any, info: ValidationInfo) -> PublicFile:
    path, data = values.local_file(value, info)
    try:
        return PublicFile(path, base64.b64encode(certificates.parse(data).der).decode())
    except ValueError:
        raise ValueError(f"{path} is not an X.509 certificate in DER or PEM form") from None


Certificate = Annotated[
    PublicFile, PlainValidator(_certificate, json_schema_input_type=str), values.AS_LOCATION
]


class Signing(Section):
    """One key that signs the modules of the whole fleet. See docs/secure-boot.md#a-fleet-key."""

    certificate: Certificate | None = Field(
        default=None,
        description="The path of the fleet key's X.509 certificate, in DER or PEM form.",
    )
    key: Annotated[Secret | None, NotIntent] = Field(
        default=None,
        description="The fleet key's private key, in PEM form.",
    )


class Ipmi(Section):
    """The node's BMC, whose serial console is reached over IPMI."""

    address: values.Host | None = Field(
        default=None,
        description="The BMC's host name or IP address.",
    )
    port: Annotated[int, Field(ge=1, le=65535)] = Field(
        default=623,
        description="The BMC's port, which is passed to ipmitool as `-p`.",
    )
    user: values.User | None = Field(
        default=None,
        description="The user to log in to the BMC as.",
    )
    password: Secret | None = Field(
        default=None,
        description="The password for the BMC.",
    )
    cipher_suite: Annotated[int, Field(ge=1, le=17)] | None = Field(
        default=None,
        description="The cipher suite, which is passed to ipmitool as `-C`.",
    )


class Console(Section):
    """The serial console, to enroll a key unattended. See docs/secure-boot.md#with-a-console."""

    ipmi: Ipmi = Ipmi()
    command: values.Command | None = Field(
        default=None,
        description=(
            "A command that attaches to the node's serial console, as a list of the program and "
            "its arguments. It is used in place of IPMI."
        ),
    )

    @property
    def is_given(self) -> bool:
        return bool(self.ipmi.address or self.command)


class SecureBoot(Section):
    """How modules come to be trusted under Secure Boot. See docs/secure-boot.md."""

    mok_password: Annotated[Secret | None, NotIntent] = Field(
        default=None,
        description=(
            "The one-time password that confirms a key's enrollment at the console. Setting it "
            "lets `apply` stage an enrollment."
        ),
    )
    signing: Signing = Signing()
    console: Annotated[Console, NotIntent] = Console()
