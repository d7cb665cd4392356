---
argument_specs:
  main:
    short_description: Set this tool's kernel arguments, and leave the others
    options:
      arguments_release:
        description: The kernel that boots next.
        type: str
        required: true
      arguments_args:
        description: Those that the inventory lists.
        type: list
        elements: str
        required: true
      arguments_iommu:
        description: Those that turn the IOMMU on.
        type: list
        elements: str
        required: true
