---
# The other settings are in .config/molecule/config.yml.
platforms:
  - name: gpu01
    os: ubuntu-24.04
