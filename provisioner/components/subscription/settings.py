"""The settings of a registration with Red Hat."""

from typing import Annotated

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import NotIntent, Section


class Rhel(Section):
    org: Annotated[values.Login | None, NotIntent] = None
    activation_key: Annotated[Secret | None, NotIntent] = None
    username: Annotated[values.Login | None, NotIntent] = None
    password: Annotated[Secret | None, NotIntent] = None
    release: values.Minor | None = None
