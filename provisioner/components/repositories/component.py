"""The repositories component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.repositories import assess, rules
from provisioner.components.repositories.fixes import WriteRepositories

COMPONENT = Component(
    "repositories",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(WriteRepositories,),
    variables={
        "repositories": "repositories",
        "rocky": "repositories_rocky",
        "almalinux": "repositories_almalinux",
    },
)
