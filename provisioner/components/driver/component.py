"""The driver component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.driver import assess, compiler, devices, libraries, operator, rules
from provisioner.components.driver.fixes import BuildModule, CreateDevices, SetCompiler
from provisioner.components.driver_extras.fixes import RecordExtras
from provisioner.components.driver_options.fixes import SetOptions

COMPONENT = Component(
    "driver",
    rules=rules.broken,
    assessments=(assess.assess, compiler.assess, libraries.assess, devices.assess, operator.assess),
    fixes=(SetOptions, RecordExtras, SetCompiler, BuildModule, CreateDevices),
    variables={"driver": "driver"},
    needs=("boot", "secure_boot", "packages", "driver_options", "driver_extras"),
    safeguards=(libraries.assess,),
    installs_packages=True,
)
