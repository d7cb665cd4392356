"""What Ansible needs in order to find the roles that a site's checks name."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from provisioner.components.site.fixes import RunRole
from provisioner.components.site.role import Role, files_in
from provisioner.model.fix import Fix

_FOLDER = "site_roles"


def named_by(fixes: Iterable[Fix]) -> frozenset[Role]:
    return frozenset(fix.site_role for fix in fixes if isinstance(fix, RunRole))


def pointing_at_copies(fixes: Sequence[Fix]) -> list[Fix]:
    """The same fixes, for a playbook that runs elsewhere, beside what `copy` has written."""
    return [
        replace(fix, site_role=_as_copied(fix.site_role)) if isinstance(fix, RunRole) else fix
        for fix in fixes
    ]


def _as_copied(role: Role) -> Role:
    if role.collection:
        return role
    return replace(role, name=f"{_FOLDER}/{role.digest[:12]}/{role.short_name}")


def copy(roles: Iterable[Role], project: Path) -> None:
    """Each role's folder, or else its whole collection, which Ansible finds beside a playbook."""
    shutil.rmtree(project / _FOLDER, ignore_errors=True)
    for role in roles:
        if role.collection:
            source = Path(role.collection)
            target = project / "collections/ansible_collections" / source.parent.name / source.name
        else:
            source, target = Path(role.folder), project / _as_copied(role).name
        for path in files_in(source):
            copied = target / path.relative_to(source)
            copied.parent.mkdir(parents=True, exist_ok=True)
            copied.unlink(missing_ok=True)  # that of an earlier `render` may be read-only
            shutil.copy2(path, copied)
