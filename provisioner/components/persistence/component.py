"""The persistence component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.driver import working
from provisioner.components.persistence import assess, rules
from provisioner.components.persistence.fixes import SetPersistence

COMPONENT = Component(
    "persistence",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(SetPersistence,),
    variables={"persistence": "persistence_enabled"},
    when_alone=(working.assess,),
)
