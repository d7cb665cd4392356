# model/explanations.py describes the fields. After a change, run `make generate`.

peer_memory.not_loaded:
  impact: drift
  fix: safe
  cause: >-
    nvidia-peermem is not loaded. Without `peer_memory`, this is a warning, and is given only if a list
    of modules for the boot asks for it.
  evidence: >-
    Run `lsmod | grep peermem` and `dmesg | grep peermem` on the node.
  meanwhile: >-
    Jobs that do not use dma-buf have no GPUDirect RDMA. They copy through the host's memory, or fail.
  cure: >-
    Set `peer_memory: true`, and run `provisioner apply --limit NODE`.
  prevention: >-
    Apply after each upgrade of OFED.

peer_memory.next_boot:
  impact: at_risk
  fix: safe
  cause: >-
    Nothing loads nvidia-peermem at boot.
  evidence: >-
    Run `grep -r peermem /etc/modules-load.d /etc/systemd/system` on the node.
  meanwhile: >-
    Nothing, until the next boot leaves the node without GPUDirect RDMA.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Keep other tools from disabling `provisioner-nvidia-peermem.service`.

peer_memory.no_ofed:
  impact: drift
  fix: by hand
  cause: >-
    No RDMA module of the kernel has the interface that nvidia-peermem needs.
  evidence: >-
    Run `grep ib_register_peer_memory_client /lib/modules/KERNEL/modules.symbols` on the node.
  meanwhile: >-
    On that kernel, only jobs that use dma-buf have GPUDirect RDMA.
  cure: >-
    Install MLNX_OFED or DOCA-OFED for that kernel, and run `provisioner apply --limit NODE`.
  prevention: >-
    Install OFED before the driver, in a form that follows the kernel, such as DKMS.

peer_memory.module:
  impact: drift
  fix: safe
  cause: >-
    nvidia-peermem is missing, or was not built against the OFED that is installed.
  evidence: >-
    Run `modinfo -F depends nvidia-peermem` on the node, which prints nothing for a stub, and
    `dmesg | grep peermem`.
  meanwhile: >-
    On that kernel, only jobs that use dma-buf have GPUDirect RDMA.
  cure: >-
    Run `provisioner apply --limit NODE`, which has DKMS build the modules again. Where DKMS cannot, the
    finding says what to do first.
  prevention: >-
    Use `driver.modules: dkms`, and apply after each upgrade of OFED.

peer_memory.unwanted:
  impact: drift
  fix: safe
  cause: >-
    Our unit still loads nvidia-peermem at boot, and `peer_memory` is off.
  evidence: >-
    Run `systemctl cat provisioner-nvidia-peermem.service` on the node.
  meanwhile: >-
    Every boot loads the module.
  cure: >-
    Run `provisioner apply --limit NODE`. The module stays loaded until the next boot.
  prevention: >-
    Apply after a change of `peer_memory`.
