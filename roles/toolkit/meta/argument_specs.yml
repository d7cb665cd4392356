---
argument_specs:
  main:
    short_description: Set keys in the container toolkit's configuration
    options:
      toolkit_path:
        description: The file.
        type: str
        required: true
      toolkit_settings:
        description: Each key, as a list of names, and its value.
        type: list
        elements: dict
        required: true
