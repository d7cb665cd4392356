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
    inventories: tuple[Path, ...]  # the files and folders of -i, in the order of merging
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
    def inventory(self) -> Path:
        """The file that `init` or `import` writes. These take -i only once."""
        (path,) = self.inventories
        return path

    @property
    def inventory_flags(self) -> str:
        """What names this inventory in a command that a person is to run."""
        return " ".join(f"-i {shlex.quote(str(path))}" for path in self.inventories)

    @property
    def inventory_name(self) -> str:
        """For a title."""
        return " + ".join(os.path.basename(os.path.abspath(path)) for path in self.inventories)

    @property
    def label(self) -> str:
        """A name for this inventory and selection, fit for a file or a unit."""
        return self._label([path.absolute() for path in self.inventories])

    @property
    def resolved_label(self) -> str:
        """The same for every spelling of the path, but another once a link in it has moved."""
        return self._label([path.resolve() for path in self.inventories])

    def _label(self, paths: list[Path]) -> str:
        identity = "\0".join([*map(str, paths), self.limit or ""])
        digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]
        name = re.sub(r"[^A-Za-z0-9]+", "-", "-".join(path.stem for path in paths))[:40]
        return f"{name}-{digest}"

    def level(self, inventory: "Inventory") -> "Disruption":
        """The highest disruption that --allow, or else the inventory, permits."""
        from provisioner.model.finding import Disruption

        return Disruption[(self.allow or inventory.rollout.allow).upper()]
