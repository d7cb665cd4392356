---
argument_specs:
  main:
    short_description: Register with Red Hat, and turn its repositories on
    options:
      subscription_registers:
        description: Whether the node is yet to be registered, and so needs the credentials.
        type: bool
        required: true
      subscription_release:
        description: The minor release to lock to, or nothing.
        type: str
        required: true
