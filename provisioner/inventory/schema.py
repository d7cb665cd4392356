"""The JSON Schema of an inventory, which pydantic derives from the settings' declarations.

It checks names and kinds of value, for an editor. `provisioner validate` checks the rest.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Settings
from provisioner.inventory.live.settings import NodesFrom
from provisioner.inventory.model import VERSION
from provisioner.inventory.rollout import Drift, GroupRollout, Rollout
from provisioner.model.section import Section

# The sections that are written once for the whole fleet, at the top level of the file.
FLEET_SECTIONS: dict[str, type[Section]] = {
    "nodes_from": NodesFrom,
    "rollout": Rollout,
    "drift": Drift,
    "cluster": Cluster,
}


class _AsWrittenInYaml(GenerateJsonSchema):
    """Describes settings as a YAML file has them, which differs a little from their types."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # An editor takes an unquoted version for a number. The loader keeps it as text.
        return {"type": ["string", "number"]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"enum": list(schema["expected"])}

    # `type` is a list in these two, because the published schema keeps its shape.

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        return super().list_schema(schema) | {"type": ["array"]}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        return super().tuple_schema(schema) | {"type": ["array"]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        members = self.generate_inner(schema["values_schema"])
        return {"type": "object", "additionalProperties": members}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        # None stands for a setting that was left out, so an editor should not offer it.
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section = super().model_schema(schema)
        section["type"] = ["object", "null"]  # a heading may have nothing under it
        section.pop("title", None)
        section.pop("required", None)
        return section

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        default = schema.get("default")
        if isinstance(default, Section) or default in (None, "", ()):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def update_with_validations(self, *_: Any, **__: Any) -> None:
        """Bounds and lengths are left to `provisioner validate`."""


def section_schema(section: type[Section]) -> JsonSchemaValue:
    """The schema of one section, with the sections inside it written out in place."""
    schema = section.model_json_schema(schema_generator=_AsWrittenInYaml, ref_template="{model}")
    definitions = schema.pop("$defs", {})
    return dict(_without_references(schema, definitions))


def _without_references(part: Any, definitions: dict[str, JsonSchemaValue]) -> Any:
    if isinstance(part, list):
        return [_without_references(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        part = definitions[part["$ref"]] | part
    return {
        key: _without_references(value, definitions) for key, value in part.items() if key != "$ref"
    }


def inventory_schema() -> JsonSchemaValue:
    settings = section_schema(Settings)
    group = {
        "type": ["string", "array"],
        "description": "The group or groups whose settings the node takes. A later group wins.",
    }
    node = settings | {"properties": settings["properties"] | {"group": group}}
    rollout = section_schema(GroupRollout)
    # The published schema has one definition for `defaults` and for groups.
    with_rollout = settings | {"properties": settings["properties"] | {"rollout": rollout}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "provisioner inventory",
        "definitions": {"settings": with_rollout},
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "version": {"const": VERSION},
            "defaults": {"$ref": "#/definitions/settings"},
            "groups": {
                "type": "object",
                "additionalProperties": {"$ref": "#/definitions/settings"},
            },
            "nodes": {"type": ["object", "array"], "additionalProperties": node},
            **{name: section_schema(section) for name, section in FLEET_SECTIONS.items()},
        },
    }
