---
argument_specs:
  main:
    short_description: Load nvidia_uvm and make the device nodes, now and at every boot
    options:
      devices_need_links:
        description: Whether the links in /dev/char must exist too.
        type: bool
        required: true
