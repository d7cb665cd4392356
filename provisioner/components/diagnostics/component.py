"""The diagnostics component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.diagnostics import assess

COMPONENT = Component("diagnostics", assessments=(assess.assess,))
