---
argument_specs:
  main:
    short_description: Hold packages, and release holds that are ours
    options:
      pins_hold:
        description: Packages to hold.
        type: list
        elements: str
        required: true
      pins_release:
        description: Packages to release, if this tool held them.
        type: list
        elements: str
        required: true
