# No GPU has gone, and each is run by a driver that knows it. test_cases.py describes the format.

a GPU was dead at power-on:
  probe: &three
    pci: {devices: {"0000:47:00.0": !without }}
    smi: {query: {out: !edit ["3, 00000000:47:00.0, NVIDIA A100 80GB PCIe, 580.178.04, 8.0, Enabled, Disabled, Default\n", ""]}}
  findings:
    gpus.missing: {says: [it has had 4, "0000:47:00.0"], gpus: ["0000:47:00.0"], impact: down}

the inventory says that three is right:
  settings: {gpus: {count: 3}}
  probe: *three
  findings: {}

the inventory's count is not repeated:
  settings: {gpus: {count: 4}}
  probe: *three
  findings: {gpus.count: {impact: down}}

a GPU more than the inventory says is no outage:
  settings: {gpus: {count: 2}}
  findings: {gpus.count: {impact: drift}}

the GPUs were moved to other slots:
  probe: {state: {gpus: ["0000:01:00.0", "0000:02:00.0", "0000:03:00.0", "0000:04:00.0"]}}
  findings: {}

an A100 board with six switches has eight GPUs:
  settings: &no_fabric {fabric_manager: {enabled: false}}
  probe:
    pci:
      devices:
        "0000:05:00.0": &switch {vendor: "0x10de", device: "0x1af1", class: "0x068000", config: de10}
        "0000:06:00.0": *switch
        "0000:07:00.0": *switch
        "0000:08:00.0": *switch
        "0000:09:00.0": *switch
        "0000:0a:00.0": *switch
  findings: {gpus.missing: {says: [its baseboard carries 8], impact: down}}

a guest with a part of the board:
  settings: *no_fabric
  probe: {pci: {devices: {"0000:05:00.0": *switch, "0000:06:00.0": *switch, "0000:07:00.0": *switch}}}
  findings: {}

a GPU has fallen off the bus:
  probe:
    pci: {devices: {"0000:47:00.0": {config: ffff}}}
    smi:
      query: {rc: 255, out: "Unable to determine the device handle for GPU0000:47:00.0: Unknown Error"}
      kernel_log: "NVRM: Xid (PCI:0000:47:00): 79, GPU has fallen off the bus."
  findings:
    gpus.off_bus: {says: [power-cycle, "79, GPU has fallen"], gpus: ["0000:47:00.0"], fix: null}
    driver.unresponsive: {fix: null}

nvidia-smi hangs:
  probe: {smi: {query: {rc: -1001, out: "", err: nvidia-smi did not finish in 45 s}}}
  findings: {gpus.hung: {impact: down, unknown: true}}

nvidia-persistenced has failed:
  probe:
    smi: {query: {out: !edit ["Enabled, Disabled", "Disabled, Disabled"]}}
    driver: {persistenced: {ActiveState: failed, log: "NUMA: Failed to enable NUMA memory Auto-Online"}}
  findings:
    persistence.off: {says: [nvidia-persistenced.service has failed, NUMA memory], fix: restart}
  changes: [set_persistence]

branch 570 is not installed for a GPU that it does not list:
  settings: {driver: {version: "570"}}
  probe: {pci: {devices: !edit ["0x20b5", "0x2bb5"]}}
  findings: {driver.unsupported_gpu: {says: [RTX PRO 6000 from branch 575]}}

branch 570 already runs that GPU:
  settings: {driver: {version: "570"}}
  probe:
    pci: {devices: !edit ["0x20b5", "0x2bb5"]}
    driver: !edit [580.178.04, 570.211.01]
    kernel: !edit [580.178.04, 570.211.01]
  findings: {driver.unsupported_gpu: {severity: warning}}

B300 needs 580:
  settings: {driver: {version: "575"}}
  probe: {pci: {devices: !edit ["0x20b5", "0x3182"]}}
  findings: {driver.unsupported_gpu: {says: [B300 from branch 580]}}

driver 470 does not know compute_cap:
  settings: {driver: {version: "470"}}
  probe:
    driver:
      loaded: "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.256.02  Thu May  2 2024"
      libraries: [/usr/lib/libnvidia-ml.so.470.256.02]
      cuda_libraries: [/usr/lib/libcuda.so.470.256.02]
    kernel: {modinfo: "version: 470.256.02\nlicense: NVIDIA"}
    smi: {query: {out: !edit [compute_cap, another_field]}}
  findings: {}
