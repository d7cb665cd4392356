"""What the site role can be asked to do."""

from collections.abc import Hashable
from dataclasses import dataclass

from provisioner.components.site.repair import variables_group
from provisioner.components.site.role import Role
from provisioner.model.fix import Fix


@dataclass(frozen=True)
class RunRole(Fix):
    role = "site"
    step = "run_role"
    runs_last = True
    check_name: str
    site_role: Role
    seconds: int  # that the role may take
    has_secrets: bool
    may_need_reboot: bool
    # The check is run again after such a role. If it fails, `digest` is recorded on the node,
    # which tells the next plan that this role has run and now waits for its reboot.
    command: tuple[str, ...]
    command_seconds: int
    digest: str

    @property
    def subject(self) -> Hashable:
        return self.check_name

    @property
    def may_be_finished_by_reboot(self) -> bool:
        return self.may_need_reboot

    @property
    def group(self) -> str:
        return variables_group(self.check_name)

    def variables(self) -> dict[str, object]:
        return {**super().variables(), "group": self.group}

    def secrets_needed(self) -> tuple[str, ...]:
        return (self.group,)

    def summary(self) -> str:
        return f"run the role {self.site_role.short_name} for the check {self.check_name}"
