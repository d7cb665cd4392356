"""The persistence component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.persistence import assess
from provisioner.components.persistence.fixes import SetPersistence




COMPONENT = Component(
    "persistence",
    assessments=(assess.assess,),
    fixes=(SetPersistence,),
    variables={"persistence": "persistence_enabled"},
)
