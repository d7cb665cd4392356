"""What the documentation of every plugin says."""


class ModuleDocFragment:
    DOCUMENTATION = """
options: {}
author: The provisioner project
attributes:
  check_mode:
    description: Says what it would change, and changes nothing.
    support: full
  diff_mode:
    description: Lists what it changes. It never shows a secret, or the rest of another's file.
    support: full
notes:
  - >-
    It needs root and Python 3.6 or later on the node. Its code is piped to that Python, and leaves
    no file behind.
  - >-
    The roles are built from this plugin. Their variables are kept stable from release to release,
    and its arguments are not.
"""
