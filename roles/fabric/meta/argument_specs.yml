---
argument_specs:
  main:
    short_description: Configure Fabric Manager, and start it
    options:
      fabric_settings:
        description: Keys of its file, with their values.
        type: dict
        required: true
      fabric_nvlink5:
        description: Whether it needs the InfiniBand modules.
        type: bool
        required: true
      fabric_start:
        description: Whether the driver is loaded, so that it can run.
        type: bool
        required: true
      fabric_reset:
        description: Reset the GPUs while it is stopped.
        type: bool
        required: true
