# The fields are described in __init__.py. After a change, run `make docs`.

imex.version:
  impact: down
  fix: restart
  cause: >-
    IMEX, which shares GPU memory between the trays of a GB200 or GB300 rack, is not at the driver's
    version.
  evidence: >-
    Compare `dpkg -l 'nvidia-imex*'` or `rpm -qa 'nvidia-imex*'` with `/proc/driver/nvidia/version`.
  meanwhile: >-
    Jobs within the tray run. Jobs that use NVLink across trays fail.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`, which installs the matching package.
    Restart `nvidia-imex` yourself if the host runs it.
  prevention: >-
    Leave `pin` on, which holds IMEX with the driver.

imex.missing:
  impact: drift
  fix: none
  cause: >-
    A GB200 or GB300 tray has no IMEX package. It is not installed from here, since its unit must
    stay masked where the DRA driver runs its own.
  evidence: >-
    Run `dpkg -l 'nvidia-imex*'` or `rpm -qa 'nvidia-imex*'`.
  meanwhile: >-
    Jobs within the tray run. No job can use NVLink across trays.
  cure: >-
    Install it at the driver's version, with `sudo apt-get install nvidia-imex-BRANCH` or `sudo dnf
    install nvidia-imex-VERSION`.
  prevention: >-
    Put it in the node's image. From then on it follows the driver.
