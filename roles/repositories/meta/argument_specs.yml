---
argument_specs:
  main:
    short_description: Write our repository files and their signing keys
    options:
      repositories_sources:
        description: Each file with its text and key. One with no text is removed.
        type: list
        elements: dict
        required: true
