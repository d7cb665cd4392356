"""The values of the flags that commands share."""

import hashlib
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from provisioner.inventory.model import Inventory
    from provisioner.model.finding import Disruption


@dataclass(frozen=True)
class Options:
    inventory: Path
    limit: str | None
    as_json: bool
    verbose: bool = False
    forks: int = 20
    allow: str | None = None
    ignore_busy: bool = False
    ignore_outages: bool = False
    no_rollback: bool = False
    retry: bool = False
    update: tuple[str, ...] = ()
    policy_edits: Literal["report", "keep", "overwrite"] = "report"
    break_lock: bool = False
    ask_become_pass: bool = False
    ask_vault_pass: bool = False
    vault_password_file: Path | None = None
    as_markdown: bool = False
    reason: str | None = None

    @property
    def inventory_flags(self) -> str:
        """What names this inventory in a command that a person is to run."""
        return f"-i {shlex.quote(str(self.inventory))}"

    @property
    def inventory_name(self) -> str:
        """For a title."""
        return self.inventory.name

    @property
    def label(self) -> str:
        """A name for this inventory and selection, fit for a file or a unit."""
        return self._label(self.inventory.absolute())

    @property
    def resolved_label(self) -> str:
        """The same for every spelling of the path, but another once a link in it has moved."""
        return self._label(self.inventory.resolve())

    def _label(self, path: Path) -> str:
        digest = hashlib.sha256(os.fsencode(f"{path}\0{self.limit or ''}")).hexdigest()[:8]
        name = re.sub(r"[^A-Za-z0-9]+", "-", path.stem)[:40]
        return f"{name}-{digest}"

    def level(self, inventory: "Inventory") -> "Disruption":
        """The highest disruption that --allow, or else the inventory, permits."""
        from provisioner.model.finding import Disruption

        return Disruption[(self.allow or inventory.rollout.allow).upper()]
