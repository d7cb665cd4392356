"""The type of the setting `driver.options`."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from provisioner.components.driver_options import parameters


def _checked(options: Any) -> Any:
    if not isinstance(options, dict):
        raise ValueError("must be a mapping such as {NVreg_EnableMSI: 1}")
    for name, value in options.items():
        if not isinstance(value, str | int):
            raise ValueError("must give each option one number, or one piece of text")
        if objection := parameters.objection(str(name), str(value)):
            raise ValueError(objection)
    return {str(name): str(options[name]) for name in sorted(options)}


ModuleOptions = Annotated[
    dict[str, str], BeforeValidator(_checked, json_schema_input_type=dict[str, str | int])
]
