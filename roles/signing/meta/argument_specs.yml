---
argument_specs:
  main:
    short_description: Give DKMS a key to sign modules with
    options:
      signing_certificate:
        description: The fleet's certificate in base64. If empty, a key is made unless there is one.
        type: str
        required: true
