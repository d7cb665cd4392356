---
argument_specs:
  main:
    short_description: Reboot once, and wait until the node can be judged
    options:
      reboot_boot_id:
        description: The boot to end. A node that has booted since is left running.
        type: str
        required: true
      reboot_timeout:
        description: Seconds to wait for the node to return.
        type: int
        required: true
      reboot_enrolls:
        description: A certificate to stage first, while the console is attended. May be empty.
        type: str
        required: true
