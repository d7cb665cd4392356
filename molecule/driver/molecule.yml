---
# The other settings are in .config/molecule/config.yml.
platforms:
  - name: gpu01
scenario:
  test_sequence:
    - create
    - check
    - side_effect
    - converge
    - side_effect damage.yml
    - converge
    - idempotence
    - verify
    - destroy
