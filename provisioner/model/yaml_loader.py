"""The fastest safe loader of YAML that this installation has."""

import yaml

# PyYAML can be built without its C loader, which is ten times as fast.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
