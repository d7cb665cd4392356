"""The settings of mirrors, and of the proxy that leads to them."""

from typing import Annotated

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import NotIntent, Section


class Repository(Section):
    url: values.RepositoryUrl | None = None
    key: Annotated[values.SigningKey | None, NotIntent] = None


class Repositories(Section):
    distro: Repository = Repository()
    cuda: Repository = Repository()
    toolkit: Repository = Repository()
    epel: Repository = Repository()
    rocky_vault: Repository = Repository()


class Proxy(Section):
    url: values.ProxyUrl | None = None
    no_proxy: tuple[values.Domain, ...] = ()
    username: values.Login | None = None
    password: Secret | None = None


class Rocky(Section):
    vault: values.Switch = "auto"
