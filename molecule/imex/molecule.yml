---
# The other settings are in .config/molecule/config.yml.
platforms:
  - name: gpu01
    hardware: gb200
