---
argument_specs:
  main:
    short_description: Write CDI specs, and turn DCGM off
    options:
      passthrough_specs:
        description: The files to generate.
        type: list
        elements: str
        required: true
      passthrough_driver:
        description: The version that they must name.
        type: str
        required: true
      passthrough_units:
        description: DCGM's units.
        type: list
        elements: str
        required: true
