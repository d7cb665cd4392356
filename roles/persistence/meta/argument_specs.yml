---
argument_specs:
  main:
    short_description: Set persistence mode through nvidia-persistenced
    options:
      persistence_command:
        description: The unit's new command line.
        type: str
        required: true
      persistence_mode:
        description: The mode that every GPU should report, Enabled or Disabled.
        type: str
        required: true
      persistence_enable:
        description: Whether the unit has to be enabled.
        type: bool
        required: true
      persistence_reload:
        description: Whether systemd has yet to read an earlier change to the unit.
        type: bool
        required: true
