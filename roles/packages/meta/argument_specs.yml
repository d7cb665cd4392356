---
argument_specs:
  main:
    short_description: Run one simulated package transaction, detached from the connection
    options:
      packages_request:
        description: What the package manager is asked to install, remove and prefer.
        type: dict
        required: true
      packages_operations:
        description: The simulated result. The role fails rather than do anything else.
        type: list
        elements: str
        required: true
      packages_hold:
        description: Packages to hold afterwards.
        type: list
        elements: str
        required: true
      packages_owes_reboot:
        description: Whether to record that a removed driver stays loaded until the next boot.
        type: bool
        required: true
