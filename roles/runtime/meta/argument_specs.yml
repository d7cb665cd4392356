---
argument_specs:
  main:
    short_description: Add the nvidia runtime to the container runtime, or leave it as it was
    options:
      runtime_path:
        description: The configuration file to edit.
        type: str
        required: true
      runtime_settings:
        description: Each key, as a list of names, and its value.
        type: list
        elements: dict
        required: true
      runtime_daemon:
        description: The unit to restart, and what the runtime must report afterwards.
        type: dict
        required: true
