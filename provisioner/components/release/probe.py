"""Whether the node has been given back."""

from provisioner.remote import released
from provisioner.remote.shell import Reply


def collect() -> Reply:
    return {"is_released": released.load() is not None}


SECTIONS = {"release": collect}
