"""Whether the installed driver stays, for the components that build on it."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.kernel_module import Module
from provisioner.packaging.versions import satisfies


def module_that_stays(node: Node, facts: Facts) -> Module | None:
    """The next boot's module. None unless it fits its libraries and the node's settings."""
    module, driver = facts.boot.module, node.driver
    if not module or module.version != facts.driver.library:
        return None
    is_wanted = (
        satisfies(module.version, driver.version or module.version)
        and driver.flavor in ("auto", module.flavor)
        and driver.modules in ("auto", module.kind)
    )
    return module if is_wanted else None
