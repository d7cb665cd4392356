# The next boot loads the right module. test_cases.py describes the format.

a healthy node:
  findings: {}

nova_core holds the GPUs, and only nouveau is blacklisted:
  probe:
    driver: &unloaded {loaded: null}
    smi: &no_answer !exactly {holders: {}}
    devices: !exactly {}
    kernel:
      next_boot:
        rivals_loaded: [nova_core]
        rules: &nouveau_alone [[blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]]
  findings:
    kernel.nouveau_allowed: {says: [nova_core is not blacklisted], fix: safe}
    driver.not_loaded: {says: [nova_core has the GPUs], impact: down, fix: reboot}
  changes: [rebuild_initramfs, reboot]

the next kernel brings nova_core:
  probe: {kernel: {next_boot: {modules: [nouveau, nova_core, nvidia_uvm], rules: *nouveau_alone}}}
  findings:
    kernel.nouveau_allowed: {says: [nova_core], impact: at_risk, fix: safe}
  changes: [rebuild_initramfs]

a kernel without nova_core needs no blacklist for it:
  probe: {kernel: {next_boot: {rules: *nouveau_alone}}}
  findings: {}

an alias does not keep nouveau out:
  probe: {kernel: {next_boot: {rules: [[alias, nouveau, "off", "/etc/modprobe.d/site.conf:1"]]}}}
  findings: {kernel.nouveau_allowed: {fix: safe}}
  changes: [rebuild_initramfs]

the next boot's arguments keep both rivals out:
  probe:
    kernel:
      next_boot:
        modules: [nouveau, nova_core, nvidia_uvm]
        rules: []
        arguments: ["modprobe.blacklist=nouveau,nova-core"]
  findings: {}

the initramfs lets nova_core in:
  probe:
    kernel: {next_boot: {modules: [nova_core, nvidia_uvm], initramfs: {rivals: [nova_core]}}}
  findings: {kernel.nouveau_in_initramfs: {says: [nova_core], fix: safe}}
  changes: [rebuild_initramfs]

the driver is blacklisted on a node that works:
  probe:
    kernel:
      next_boot:
        rules: &blacklisted
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [blacklist, nvidia, "", "/usr/lib/modprobe.d/blacklist-nvidia.conf:3"]
  findings:
    driver.blocked:
      says: ["/usr/lib/modprobe.d/blacklist-nvidia.conf:3: blacklist nvidia"]
      impact: at_risk
      fix: null

a node whose driver is blacklisted is not rebooted:
  probe:
    driver: *unloaded
    smi: *no_answer
    kernel: {next_boot: {rules: *blacklisted}}
  findings:
    driver.blocked: {impact: down}
    driver.not_loaded: {fix: null}
    rollout.reboot_withheld: {says: [driver.blocked]}

the driver's install command does nothing:
  probe:
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [install, nvidia, /bin/false, "/etc/modprobe.d/hardening.conf:7"]
  findings: {driver.blocked: {says: ["hardening.conf:7: install nvidia /bin/false"]}}

Debian's install command loads the driver, and a later one is never run:
  probe:
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [install, nvidia, modprobe -i nvidia-current $CMDLINE_OPTS, "/etc/modprobe.d/nvidia.conf:1"]
          - [install, nvidia, /bin/false, "/etc/modprobe.d/zz.conf:1"]
          - [blacklist, nvidiafb, "", "/etc/modprobe.d/blacklist-framebuffer.conf:9"]
          - [blacklist, nvidia_drm, "", "/etc/modprobe.d/headless.conf:1"]
  findings: {}

a kernel argument blocks the driver:
  probe: {kernel: {next_boot: {arguments: ["module_blacklist=floppy,nvidia"]}}}
  findings: {driver.blocked: {says: ["the kernel argument module_blacklist=floppy,nvidia"]}}

a node whose GPUs are for guests may blacklist the host's driver:
  settings: {driver: {owner: guest}}
  probe:
    driver: {loaded: null, libraries: [], cuda_libraries: [], smi: null}
    smi: *no_answer
    state: {holds: []}
    automatic_updates: {is_written: false}
    packages: {listing: "", sources: !exactly {}}
    pci: {devices: !edit [nvidia, pciback]}
    kernel: {next_boot: {rules: *blacklisted}}
  findings: {}

vfio-pci is given the GPUs' id:
  probe:
    kernel:
      next_boot:
        rules:
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [options, vfio_pci, "ids=8086:1572,10DE:20B5", "/etc/modprobe.d/vfio.conf:2"]
  findings: {kernel.gpu_claimed: {says: ["/etc/modprobe.d/vfio.conf:2"], impact: at_risk}}

vfio-pci is given another device's id:
  probe: {kernel: {next_boot: {arguments: ["vfio-pci.ids=8086:1572,10de:1eb8"]}}}
  findings: {}

driverctl keeps one GPU for vfio-pci:
  probe: {kernel: {next_boot: {overrides: {"/etc/driverctl.d/pci-0000:27:00.0": vfio-pci}}}}
  findings: {kernel.gpu_claimed: {gpus: ["0000:27:00.0"]}}

the initramfs holds the previous module, which is loaded:
  probe:
    driver: {loaded: !edit [580.178.04, 580.95.05]}
    smi: {query: &mismatch {rc: 18, out: "Failed to initialize NVML: Driver/library version mismatch"}}
    kernel: {next_boot: {initramfs: {driver: 580.95.05}}}
  findings:
    kernel.initramfs: {says: [holds module 580.95.05], fix: safe}
    driver.mismatch: {impact: down, fix: reboot}
  changes: [rebuild_initramfs, reboot]

another's driver keeps its stale initramfs:
  settings: {driver: {owner: external}, pin: true}
  probe: {kernel: {next_boot: {initramfs: {driver: 580.95.05}}}}
  findings: {kernel.initramfs: {fix: null}}

the initramfs holds the installed module:
  probe: {kernel: {next_boot: {initramfs: {driver: 580.178.04}}}}
  findings: {}

the initramfs is cut short:
  probe: {kernel: {next_boot: {initramfs: {error: "cpio: premature end of archive"}}}}
  findings: {kernel.initramfs: {says: [premature end], impact: at_risk, fix: safe}}
  changes: [rebuild_initramfs]

the next kernel has no initramfs:
  probe: {kernel: {next_boot: {initramfs: {path: ""}}}}
  findings: {kernel.initramfs: {says: [has no initramfs], fix: safe}}
  changes: [rebuild_initramfs]

a node that boots without an initramfs needs none:
  probe: {kernel: {next_boot: {initramfs: {path: ""}, boots_from_initramfs: false}}}
  findings: {}

the firmware is gone, and no GPU starts:
  probe:
    smi:
      query: {rc: 6, out: No devices were found}
      kernel_log: "nvidia 0000:17:00.0: Direct firmware load for nvidia/580.178.04/gsp_tu10x.bin failed"
    kernel:
      next_boot:
        missing_firmware: &no_firmware
          /lib/firmware/nvidia/580.178.04/gsp_tu10x.bin: nvidia-firmware-580-server-580.178.04
          /lib/firmware/nvidia/580.178.04/gsp_ga10x.bin: nvidia-firmware-580-server-580.178.04
  findings:
    driver.firmware:
      says: [580.178.04/gsp_tu10x.bin is missing, nvidia-firmware-580-server-580.178.04, Direct firmware]
      impact: down
    driver.unresponsive: {says: [Direct firmware load]}

the firmware is gone under running GPUs:
  probe: {kernel: {next_boot: {missing_firmware: *no_firmware}}}
  findings: {driver.firmware: {impact: at_risk}}

another generation's firmware is not needed:
  probe: {kernel: {next_boot: {missing_firmware: {/lib/firmware/nvidia/580.178.04/gsp_ga10x.bin: ""}}}}
  findings: {}

a stray upgrade has also taken the GPUs down:
  probe:
    driver: &upgraded
      libraries: [/usr/lib/libnvidia-ml.so.595.91.07]
      cuda_libraries: [/usr/lib/libcuda.so.595.91.07]
    smi: {query: *mismatch}
  findings:
    driver.version: {impact: drift}
    driver.unavailable:
    driver.mismatch: {says: ["loaded 580.178.04, installed 595.91.07"], impact: down}

a node that the inventory does not know still says that it is down:
  settings: {os: debian-12}
  probe: {driver: *upgraded, smi: {query: *mismatch}}
  findings: {system.os: , driver.mismatch: {impact: down}}

a driver that was only asked for takes nothing down:
  settings: {driver: {version: "595"}}
  findings: {driver.version: {impact: drift}, driver.unavailable: {impact: drift}}

the claim was removed, and the initramfs still has it:
  probe:
    kernel:
      next_boot:
        initramfs: {claims: [[options, vfio_pci, "ids=10de:20b5", "/etc/modprobe.d/vfio.conf:1"]]}
  findings: {kernel.initramfs: {says: ["/etc/modprobe.d/vfio.conf:1"], fix: safe}}
  changes: [rebuild_initramfs]

the initramfs still claims another device:
  probe:
    kernel:
      next_boot:
        initramfs: {claims: [[options, vfio_pci, "ids=8086:1572", "/etc/modprobe.d/vfio.conf:1"]]}
  findings: {}

Debian's name for the module is blacklisted where it has another:
  probe:
    kernel:
      next_boot:
        rules: &debians_name
          - [blacklist, nouveau, "", "/etc/modprobe.d/site.conf:1"]
          - [blacklist, nvidia_current, "", "/etc/modprobe.d/bumblebee.conf:4"]
  findings: {}

Debian's name for the module is blacklisted where it has that one:
  probe:
    kernel: {next_boot: {rules: *debians_name, modules: [nouveau, nvidia_current, nvidia_uvm]}}
  findings: {driver.blocked: {says: ["bumblebee.conf:4"]}}
