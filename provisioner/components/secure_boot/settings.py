"""The settings of a node's kernel, Secure Boot and NVSwitch fabric, with their rules."""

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


Certificate = Annotated[PublicFile, PlainValidator(_certificate), values.AS_LOCATION]


class Signing(Section):
    certificate: Certificate | None = None
    key: Annotated[Secret | None, NotIntent] = None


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
    mok_password: Annotated[Secret | None, NotIntent] = None
    signing: Signing = Signing()
    console: Annotated[Console, NotIntent] = Console()
