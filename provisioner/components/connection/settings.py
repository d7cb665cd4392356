"""The settings of SSH, and of the machine that Ansible runs on."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import Section


class Ssh(Section):
    """How the node is reached. What is not set here comes from `~/.ssh/config` and ssh-agent."""

    user: values.User | None = Field(
        default=None,
        description="The user to log in as. Set it to `root` on a node that has no sudo.",
    )
    port: Annotated[int, Field(ge=1, le=65535)] | None = Field(
        default=None,
        description="The port of the node's SSH server.",
    )
    key_file: values.LocalPath | None = Field(
        default=None,
        description="The path of the private key to log in with.",
    )
    bastion: values.Bastion | None = Field(
        default=None,
        description=(
            "A jump host, as `[user@]host[:port]`. It is reached with the same key and known "
            "hosts as the node."
        ),
    )
    known_hosts_file: values.LocalPath | None = Field(
        default=None,
        description=(
            "The path of a file to use in place of `~/.ssh/known_hosts`. Host keys are always "
            "checked."
        ),
    )
    become_password: Secret | None = Field(
        default=None,
        description="The password that sudo asks for.",
    )


class ExecutionNode(Section):
    """Another machine that runs Ansible for this node. See docs/starting.md."""

    ssh: values.Bastion | None = Field(
        default=None,
        description=(
            "Run Ansible on this machine, which is reached over SSH as `[user@]host[:port]`."
        ),
    )
    receptor: values.Domain | None = Field(
        default=None,
        description=(
            "Run Ansible on the Receptor node of this name. It cannot be used together with "
            "`execution_node.ssh`."
        ),
    )
    socket: values.LocalPath | None = Field(
        default=None,
        description=(
            "The path of the local Receptor daemon's control socket. It is required with "
            "`execution_node.receptor`."
        ),
    )
    work_type: values.Domain = Field(
        default="ansible-runner",
        description="The work type under which the Receptor node runs Ansible.",
    )

    @property
    def name(self) -> str | None:
        return self.ssh or self.receptor
