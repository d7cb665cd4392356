grace.memory_mode:
  impact: drift
  fix: none
  cause: >-
    On a GH200, GB200 or GB300, the way in which the GPUs' memory is managed does not suit the
    node's use.
  evidence: >-
    Run `grep EnableUserNUMAManagement /proc/driver/nvidia/params`. 0 means `driver`, and 1 `numa`.
  meanwhile: >-
    With `numa`, Kubernetes over-reports the node's memory, and pods can use the GPUs' memory
    unchecked. With `driver`, driver 580.65.06 supports neither MIG nor GPUDirect Storage.
  cure: >-
    Set `NVreg_CoherentGPUMemoryMode` under `driver.options`, and run `provisioner apply --allow
    reboot`. Where the Operator owns the driver, set it in the Operator's module options.
  prevention: State the option for every Grace node.

grace.onlining:
  impact: at_risk
  fix: none
  cause: A GPU's memory is a NUMA node that was not onlined as movable, or could not be onlined.
  evidence: Read /proc/driver/nvidia/gpus/*/numa_status, and that node's zones in /proc/zoneinfo.
  meanwhile: >-
    The kernel can keep its own data in memory that is not movable, which then cannot be taken
    offline again.
  cure: >-
    Remove the udev rule or the kernel's default that onlines new memory otherwise, and reboot.
    `NVreg_CoherentGPUMemoryMode=driver` avoids onlining altogether.
  prevention: Leave the onlining to nvidia-persistenced.
