"""The persistence component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.driver import working
from provisioner.components.persistence import assess
from provisioner.components.persistence.fixes import SetPersistence

COMPONENT = Component(
    "persistence",
    assessments=(assess.assess,),
    fixes=(SetPersistence,),
    variables={"persistence": "persistence_enabled"},
    when_alone=(working.assess,),
)
