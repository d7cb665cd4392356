# An unprivileged process gets CUDA. test_cases.py describes the format.

nvidia_uvm is not loaded:
  probe:
    devices: &no_uvm
      uvm_loaded: false
      uvm_major: null
      nodes: {/dev/nvidia-uvm: !without , /dev/nvidia-uvm-tools: !without }
  findings:
    driver.uvm: {says: [nvidia_uvm is not loaded, /dev/nvidia-uvm is missing], impact: down, fix: safe}
  changes: [create_devices]

the setuid helper would load it for the host alone:
  probe: {devices: {<<: *no_uvm, setuid_helper: true}}
  findings: {driver.uvm: {says: [containers], impact: at_risk, fix: safe}}
  changes: [create_devices]

another's driver is only reported:
  settings: {driver: {owner: external}, pin: true}
  probe: {devices: *no_uvm}
  findings: {driver.uvm: {fix: null}}

the setuid helper loads it for another's driver too:
  settings: {driver: {owner: external}, pin: true}
  probe: {devices: {<<: *no_uvm, setuid_helper: true}}
  findings: {driver.uvm: {impact: at_risk, fix: null}}

Docker has left a folder in the place of a GPU's node:
  probe: {devices: {nodes: {/dev/nvidia0: {is_folder: true, mode: 493}}}}
  findings: {driver.device_nodes: {impact: down, fix: safe}}
  changes: [create_devices]

a rule keeps nvidia_uvm out:
  probe:
    devices: *no_uvm
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [install, nvidia_uvm, /bin/true, "/etc/modprobe.d/site.conf:2"]
  findings:
    driver.uvm: {fix: null}
    driver.blocked: {says: ["site.conf:2: install nvidia_uvm /bin/true"]}

Docker has left a folder in the node's place:
  probe: {devices: {nodes: {/dev/nvidia-uvm: {is_folder: true, mode: 493}}}}
  findings: {driver.uvm: {says: [is a folder], fix: safe}}
  changes: [create_devices]

the node has the major number of an earlier load:
  probe: {devices: {nodes: {/dev/nvidia-uvm: {major: 234}}}}
  findings: {driver.uvm: {says: [earlier load], fix: safe}}
  changes: [create_devices]

nvidia_uvm was loaded by hand:
  probe: {devices: {uvm_loader: null}}
  findings: {driver.uvm_next_boot: {impact: at_risk, fix: safe}}
  changes: [create_devices]

the next kernel lacks nvidia_uvm:
  probe: {kernel: {next_boot: {modules: [nouveau]}}}
  findings: {driver.uvm_next_boot: {says: [no nvidia_uvm], fix: null}}

nothing made the GPUs' nodes at boot:
  probe: {devices: &no_nodes {nodes: {/dev/nvidiactl: !without , /dev/nvidia3: !without }}}
  findings: {driver.device_nodes: {says: [/dev/nvidiactl and the nodes of 1], fix: safe}}
  changes: [create_devices]

the setuid helper makes them for whoever asks:
  probe: {devices: {<<: *no_nodes, setuid_helper: true}}
  findings: {}

only root may open the control node:
  probe:
    devices: {nodes: {/dev/nvidiactl: {mode: 0660}}}
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [options, nvidia, NVreg_DeviceFileMode=0660, "/etc/modprobe.d/site.conf:2"]
  findings:
    driver.device_access: {says: [/dev/nvidiactl (0660), "site.conf:2"], impact: down, fix: null}

the GPUs are kept for the video group:
  probe: {devices: {nodes: {/dev/nvidiactl: {mode: 0660, group: 44}}}}
  findings: {}

a newer NVML that no package owns:
  probe:
    driver: &stray
      libraries: [/usr/lib/libnvidia-ml.so.590.48.01]
      library_owners:
        /usr/lib/libnvidia-ml.so.590.48.01: ""
        /usr/lib/libnvidia-ml.so.580.178.04: libnvidia-compute-580-server
    smi: &mismatch {query: {rc: 18, out: "Failed to initialize NVML: Driver/library version mismatch"}}
  findings:
    driver.stray_library:
      says: [/usr/lib/libnvidia-ml.so.590.48.01, No package owns it]
      impact: down
      fix: null

a stray NVML beside a runfile's driver:
  settings: {driver: {owner: external}, pin: true}
  probe:
    driver:
      libraries: [/usr/local/lib/libnvidia-ml.so.550.54.15, /usr/lib/libnvidia-ml.so.580.178.04]
      library_owners:
        /usr/local/lib/libnvidia-ml.so.550.54.15: ""
        /usr/lib/libnvidia-ml.so.580.178.04: ""
    smi: *mismatch
  findings: {driver.stray_library: {says: [/usr/local/lib/libnvidia-ml.so.550.54.15]}}

an old library that the loader does not take is harmless:
  probe:
    driver:
      library_owners:
        /usr/lib/libnvidia-ml.so.550.54.15: ""
        /usr/lib/libnvidia-ml.so.580.178.04: libnvidia-compute-580-server
  findings: {}

CUDA's stub comes first:
  probe:
    driver:
      cuda_libraries: [/usr/local/cuda-13.0/lib64/stubs/libcuda.so, /usr/lib/libcuda.so.580.178.04]
      library_owners: {/usr/local/cuda-13.0/lib64/stubs/libcuda.so: cuda-driver-dev-13-0}
  findings: {driver.stray_library: {says: [stubs/libcuda.so, belongs to cuda-driver-dev-13-0]}}

forward compatibility is newer than the driver:
  probe: {driver: {cuda_libraries: [/usr/local/cuda-13.2/compat/libcuda.so.595.91.07]}}
  findings: {}

the driver has overtaken its compatibility package:
  probe: {driver: {cuda_libraries: [/usr/local/cuda-12.4/compat/libcuda.so.550.54.15]}}
  findings: {driver.stray_library: {says: [compat/libcuda.so.550.54.15], impact: down}}

libcuda was deleted:
  probe:
    driver:
      cuda_libraries: []
      library_owners:
        /usr/lib/libcuda.so.580.178.04: libnvidia-compute-580-server
        /usr/lib/libnvidia-ml.so.580.178.04: libnvidia-compute-580-server
  findings: {driver.library_missing: {says: [--reinstall, libnvidia-compute-580-server=580.178.04]}}

two GPUs are in MIG mode with no instances:
  probe:
    smi:
      query: &mig {out: !edit ["Enabled, Disabled", "Enabled, Enabled"]}
      instances: |
        GPU 0: NVIDIA A100 80GB PCIe
          MIG 3g.40gb     Device  0:
        GPU 1: NVIDIA A100 80GB PCIe
        GPU 2: NVIDIA A100 80GB PCIe
          MIG 7g.80gb     Device  0:
        GPU 3: NVIDIA A100 80GB PCIe
  findings:
    mig.no_instances:
      says: ["mig -i 1,3 -cgi", "-i 1,3 -mig 0"]
      gpus: ["0000:27:00.0", "0000:47:00.0"]
      impact: down

instances that cannot be listed are not taken for granted:
  probe: {smi: {query: *mig, instances: null}}
  findings: {mig.no_instances: {unknown: true}}

the compute mode is Prohibited:
  probe: {smi: {query: {out: !edit ["Default\n3", "Prohibited\n3"]}}}
  findings: {gpus.prohibited: {gpus: ["0000:37:00.0"], impact: down}}

an exclusive compute mode is fine:
  probe: {smi: {query: {out: !edit [Default, Exclusive_Process]}}}
  findings: {}

an option will close the GPUs at the next boot:
  probe:
    devices: {file_mode: 438}
    kernel: &closing
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [options, nvidia, NVreg_DeviceFileMode=0600, "/etc/modprobe.d/site.conf:2"]
  findings: {driver.device_access: {says: ["site.conf:2"], impact: at_risk}}

that option is in effect already, and something opens them again:
  probe: {devices: {file_mode: 384}, kernel: *closing}
  findings: {}

Debian's options keep the GPUs for a group:
  probe:
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [options, nvidia, NVreg_DeviceFileGID=44 NVreg_DeviceFileMode=0660, "/etc/modprobe.d/site.conf:2"]
  findings: {}

nothing makes an A100's instances again after a reboot:
  probe:
    smi: &partitioned
      query: *mig
      instances: "GPU 0: A100\n  MIG 7g.80gb\nGPU 1: A100\n  MIG 7g.80gb\nGPU 2: A100\n  MIG 7g.80gb\nGPU 3: A100\n  MIG 7g.80gb\n"
  findings: {mig.next_boot: {severity: warning, impact: at_risk}}

a unit makes them at every boot:
  probe: {smi: {<<: *partitioned, instances_maker: /etc/systemd/system/multi-user.target.wants/mig.service}}
  findings: {}
