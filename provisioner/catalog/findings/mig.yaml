# The fields are described in __init__.py. After a change, run `make docs`.

mig.no_instances:
  impact: down
  fix: by hand
  cause: >-
    A GPU is in MIG mode, and has no instances. On an A100 the mode survives a reboot, and the
    instances do not.
  evidence: >-
    `nvidia-smi -L` shows no MIG line below that GPU.
  meanwhile: >-
    `nvidia-smi` lists the GPU, but CUDA finds no device.
  cure: >-
    Create instances with `sudo nvidia-smi mig -i INDEX -cgi PROFILE -C`, or turn the mode off with
    `sudo nvidia-smi -i INDEX -mig 0`. With `kubernetes.mig_layout`, run `provisioner cluster check`
    to see why mig-manager has not.
  prevention: >-
    Have the instances made at every boot, by `kubernetes.mig_layout` or by mig-parted's service.

mig.next_boot:
  impact: at_risk
  fix: by hand
  cause: >-
    An Ampere GPU has MIG instances, and no enabled unit or boot script was found that makes them.
    This is a warning, since something that the probe cannot see may do so.
  evidence: >-
    Run `systemctl is-enabled nvidia-mig-manager`, and search the boot scripts for `nvidia-smi mig`.
  meanwhile: >-
    Jobs run until the next reboot. That keeps the MIG mode and loses the instances, so CUDA then
    finds no device.
  cure: >-
    Enable mig-parted's service, or a unit of your own that runs `nvidia-smi mig -cgi PROFILE -C`.
  prevention: >-
    Have the instances made at every boot, by `kubernetes.mig_layout` or by mig-parted's service.
