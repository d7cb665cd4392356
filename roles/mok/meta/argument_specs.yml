---
argument_specs:
  main:
    short_description: Stage a key for enrollment at the next boot
    options:
      mok_certificate:
        description: The certificate, as DER in base64.
        type: str
        required: true
