"""From YAML to validated nodes."""
