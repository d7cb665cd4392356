---
argument_specs:
  main:
    short_description: Keep rival drivers and stale modules out of the next boot
    options:
      kernel_release:
        description: The kernel that boots next.
        type: str
        required: true
      kernel_blacklist:
        description: Whether to blacklist nouveau and nova_core first.
        type: bool
        required: true
      kernel_is_missing:
        description: Whether the kernel has no initramfs, and needs one.
        type: bool
        required: true
