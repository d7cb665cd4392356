---
argument_specs:
  main:
    short_description: Keep nouveau from loading at the next boot
    options:
      kernel_release:
        description: The kernel that boots next.
        type: str
        required: true
