a module that can load:
  settings: &wanted {peer_memory: true}
  probe:
    peer_memory:
      kernels: &whole
        6.8.0-90-generic: &real {depends: "nvidia,ib_core", has_interface: true, can_build: true}
  findings: {peer_memory.not_loaded: {fix: safe}}
  changes: [load_peer_memory]

a module that was loaded by hand:
  settings: *wanted
  probe: {peer_memory: {loaded: true, kernels: *whole}}
  findings: {peer_memory.next_boot: {impact: at_risk, fix: safe}}
  changes: [load_peer_memory]

a module whose unit someone has changed:
  settings: *wanted
  probe: {peer_memory: {loaded: true, has_unit: true, kernels: *whole}}
  findings: {peer_memory.next_boot: {says: [changed or disabled], fix: safe}}
  changes: [load_peer_memory]

a module that the site loads at boot in its own way:
  settings: *wanted
  probe: {peer_memory: {loaded: true, loader: /etc/rc.local, kernels: *whole}}
  findings: {}

OFED is verified, and never installed:
  settings: *wanted
  probe:
    peer_memory: {kernels: {6.8.0-90-generic: {depends: "", has_interface: false, can_build: false}}}
  findings: {peer_memory.no_ofed: {fix: null}}

a prebuilt stub:
  settings: *wanted
  probe: {peer_memory: &stub {kernels: {6.8.0-90-generic: {<<: *real, depends: ""}}}}
  findings: {peer_memory.module: {fix: null, says: [stub, "driver.modules: dkms"]}}

a stub that DKMS built before OFED came:
  settings: *wanted
  probe:
    peer_memory: *stub
    kernel: &dkms
      headers: [6.8.0-90-generic]
      modinfo: !edit [kernel/nvidia-580-server-open, updates/dkms]
  findings: {peer_memory.module: {fix: safe}, peer_memory.not_loaded: {fix: safe}}
  changes: [rebuild_peer_memory, load_peer_memory]

a stub is not built again only to be a stub:
  settings: *wanted
  probe:
    peer_memory: {kernels: {6.8.0-90-generic: {<<: *real, depends: "", can_build: false}}}
    kernel: *dkms
  findings: {peer_memory.module: {fix: null, says: [Module.symvers]}}

someone else's stub is not built again:
  settings: {peer_memory: true, driver: {owner: external}, pin: true}
  probe: {peer_memory: *stub, kernel: *dkms}
  findings: {peer_memory.module: {fix: null, says: [the driver's owner]}}

a module that was built against an earlier OFED:
  settings: *wanted
  probe:
    peer_memory:
      kernels: *whole
      log: &refusal ["nvidia_peermem: disagrees about version of symbol ib_register_peer_memory_client"]
    kernel: *dkms
  findings: {peer_memory.module: {fix: safe}, peer_memory.not_loaded: {says: [disagrees]}}
  changes: [rebuild_peer_memory, load_peer_memory]

a loaded module whose file has become a stub:
  settings: *wanted
  probe: {peer_memory: {<<: *stub, loaded: true, loader: /etc/rc.local}, kernel: *dkms}
  findings: {peer_memory.module: {impact: at_risk, fix: safe}}
  changes: [rebuild_peer_memory]

field case 28, where only the node asks for the module:
  probe: {peer_memory: {loader: /etc/modules-load.d/nvidia-peermem.conf, log: *refusal}}
  findings: {peer_memory.not_loaded: {severity: warning, fix: null, says: [disagrees]}}

our unit goes with the setting:
  probe: {peer_memory: {loaded: true, has_unit: true}}
  findings: {peer_memory.unwanted: {fix: safe}}
  changes: [remove_peer_memory]

older facts say nothing of it:
  settings: *wanted
  probe: {peer_memory: !without }
  findings: {facts.incomplete: {unknown: true}}
