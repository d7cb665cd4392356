---
argument_specs:
  main:
    short_description: Build the DKMS module for a kernel, and prove that it exists
    options:
      driver_version:
        description: The driver's full version.
        type: str
        required: true
      driver_kernel:
        description: The kernel release to build for.
        type: str
        required: true
      driver_signer:
        description: The serial number, in hexadecimal, of the key that must sign it. May be empty.
        type: str
        required: true
