"""The type of the setting `driver.options`."""

from typing import Annotated, Any

from pydantic import PlainValidator

from provisioner.components.driver_options import parameters
from provisioner.model.section import RevocableByName


def _checked(options: Any) -> RevocableByName:
    if not isinstance(options, dict):
        raise ValueError("must be a mapping such as {NVreg_EnableMSI: 1}")
    checked = RevocableByName()
    for name, value in options.items():
        if not isinstance(value, str | int | None):
            raise ValueError("must give each option one number, one piece of text, or null")
        text = None if value is None else str(value)
        if objection := parameters.objection(str(name), text):
            raise ValueError(objection)
        checked[str(name)] = text
    return RevocableByName(sorted(checked.items()))


# Only a layer can have a null among its values, and a node cannot.
ModuleOptions = Annotated[
    dict[str, str], PlainValidator(_checked, json_schema_input_type=dict[str, str | int | None])
]
