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
