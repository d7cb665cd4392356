"""The settings of SSH, and of the machine that Ansible runs on."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import Section


class Ssh(Section):
    user: values.User | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    key_file: values.LocalPath | None = None
    bastion: values.Bastion | None = None
    known_hosts_file: values.LocalPath | None = None
    become_password: Secret | None = None


class ExecutionNode(Section):
    ssh: values.Bastion | None = None
    receptor: values.Domain | None = None
    socket: values.LocalPath | None = None
    work_type: values.Domain = "ansible-runner"

    @property
    def name(self) -> str | None:
        return self.ssh or self.receptor
