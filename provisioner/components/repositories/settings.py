"""The settings of mirrors, and of the proxy that leads to them."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import NotIntent, Section


class Repository(Section):
    """A mirror of one package repository."""

    url: values.RepositoryUrl | None = Field(
        default=None,
        description="The mirror's URL, which starts with `https:`, `http:` or `file:`.",
    )
    key: Annotated[values.SigningKey | None, NotIntent] = Field(
        default=None,
        description=(
            "The repository's signing key, as a path or an https URL. The default is the "
            "distribution's keyring, or the vendor's key file under the repository's URL, which "
            "must then be https."
        ),
    )


class Repositories(Section):
    """Mirrors to install packages from."""

    distro: Repository = Field(
        default=Repository(),
        description=(
            "A mirror of Ubuntu's or Debian's archive. It is added beside the node's own sources."
        ),
    )
    cuda: Repository = Field(
        default=Repository(),
        description=(
            "A mirror that replaces `https://developer.download.nvidia.com/compute/cuda/repos`."
        ),
    )
    toolkit: Repository = Field(
        default=Repository(),
        description="A mirror that replaces `https://nvidia.github.io/libnvidia-container`.",
    )
    epel: Repository = Field(
        default=Repository(),
        description="A mirror that replaces `https://dl.fedoraproject.org/pub/epel`.",
    )
    rocky_vault: Repository = Field(
        default=Repository(),
        description="A mirror that replaces `https://dl.rockylinux.org/vault/rocky`.",
    )
    almalinux_vault: Repository = Field(
        default=Repository(),
        description="A mirror that replaces `https://vault.almalinux.org`.",
    )


class Proxy(Section):
    """The proxy for every download that provisioner makes. It is not stored on the node."""

    url: values.ProxyUrl | None = Field(
        default=None,
        description="The proxy's URL, without a login.",
    )
    no_proxy: tuple[values.Domain, ...] = Field(
        default=(),
        description="Host names and domain suffixes that are reached without the proxy.",
    )
    username: values.OneLine | None = Field(
        default=None,
        description="The user to log in to the proxy as.",
    )
    password: Secret | None = Field(
        default=None,
        description="The password for the proxy.",
    )


class Rocky(Section):
    """Settings for Rocky Linux."""

    vault: values.AutoOrBool = Field(
        default="auto",
        description=(
            "Whether to add Rocky's vault repository for the node's minor release. See "
            "docs/red-hat.md#rockys-vault."
        ),
    )


class AlmaLinux(Section):
    """Settings for AlmaLinux."""

    vault: values.AutoOrBool = Field(
        default="auto",
        description=(
            "Whether to add AlmaLinux's vault repository for the node's minor release. See "
            "docs/other-systems.md#almalinux."
        ),
    )
