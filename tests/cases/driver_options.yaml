# The healthy node's module has RmProfilingAdminOnly: 1, EnableMSI: 1 and DeviceFileMode: 438.

an option that nothing sets:
  settings: &profiling {driver: {options: {NVreg_RestrictProfilingToAdminUsers: 0}}}
  probe:
    driver_options: &asked
      names: [NVreg_RestrictProfilingToAdminUsers]
      known: [NVreg_RestrictProfilingToAdminUsers]
  findings: {driver_options.next_boot: {impact: drift, fix: safe}}
  changes: [set_options]

an option that is written and not yet loaded:
  settings: *profiling
  probe:
    driver_options: &written
      <<: *asked
      ours: &our_text "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"
    kernel: &our_rule
      next_boot:
        rules:
          - &nouveau [blacklist, nouveau, "", "/etc/modprobe.d/a.conf:1"]
          - &ours [options, nvidia, NVreg_RestrictProfilingToAdminUsers=0, "/etc/modprobe.d/zz-provisioner-nvidia.conf:2"]
  findings: {driver_options.pending: {fix: reboot, says: [is 1 and should be 0]}}
  changes: [reboot]

an option in effect, under the name that the driver shows:
  settings: *profiling
  probe:
    driver_options: &in_effect {<<: *written, params: "RmProfilingAdminOnly: 0\n"}
    kernel: *our_rule
  findings: {}

an option that was loaded by hand is lost at the next boot:
  settings: *profiling
  probe: {driver_options: {<<: *asked, params: "RmProfilingAdminOnly: 0\n"}}
  findings: {driver_options.next_boot: {impact: at_risk, fix: safe}}
  changes: [set_options]

options set by hand in other spellings, for Debian's module and on the command line:
  settings:
    driver: {options: {NVreg_DeviceFileMode: "0666", NVreg_ResmanDebugLevel: -1, NVreg_RegistryDwords: "a=1;b=2"}}
  probe:
    driver_options:
      names: &three [NVreg_DeviceFileMode, NVreg_ResmanDebugLevel, NVreg_RegistryDwords]
      known: *three
      params: !edit ['RegistryDwords: ""', 'RegistryDwords: "a=1;b=2"']
      arguments: [nvidia.NVreg_ResmanDebugLevel=-0x1]
    kernel:
      next_boot:
        rules:
          - *nouveau
          - [options, nvidia_current, 'NVreg_DeviceFileMode=438 NVreg_RegistryDwords="a=1;b=2"', "/etc/modprobe.d/site.conf:1"]
  findings: {}

another value in an earlier file is overruled by ours:
  settings: *profiling
  probe:
    driver_options: *asked
    kernel:
      next_boot:
        rules: [*nouveau, [options, nvidia, NVreg_RestrictProfilingToAdminUsers=1, "/etc/modprobe.d/site.conf:1"]]
  findings: {driver_options.next_boot: {fix: safe}}
  changes: [set_options]

another value in a later file is for a person, and no reason to reboot:
  settings: *profiling
  probe:
    driver_options: *written
    kernel:
      next_boot:
        rules: [*nouveau, *ours, [options, nvidia, NVreg_RestrictProfilingToAdminUsers=1, "/usr/lib/modprobe.d/zzz.conf:3"]]
  findings: {driver_options.overridden: {fix: null, says: ["zzz.conf:3"]}}

a kernel argument wins over every file:
  settings: *profiling
  probe:
    driver_options: {<<: *in_effect, arguments: [nvidia.NVreg_RestrictProfilingToAdminUsers=1]}
    kernel: *our_rule
  findings: {driver_options.overridden: {fix: null, says: [the kernel argument]}}

the initramfs's list of modules wins too:
  settings: *profiling
  probe:
    driver_options: *written
    kernel:
      next_boot:
        rules: [*nouveau, *ours, [options, nvidia, NVreg_RestrictProfilingToAdminUsers=1, "/etc/initramfs-tools/modules:9"]]
  findings: {driver_options.overridden: {fix: null, says: ["modules:9"]}}

an initramfs that loads the module without the option is rebuilt before any reboot:
  settings: *profiling
  probe: {driver_options: {<<: *written, initramfs: [*nouveau]}, kernel: *our_rule}
  findings: {driver_options.initramfs: {impact: at_risk, fix: safe}}
  changes: [set_options]

an option that this driver does not know is never right, and no reason to reboot:
  settings: {driver: {options: {NVreg_Nonesuch: 1}}}
  probe: {driver_options: {names: [NVreg_Nonesuch], known: []}}
  findings: {driver_options.unknown: {fix: null, says: [580.178.04, NVreg_Nonesuch]}}

an option that is not shown takes a reboot once we have changed it:
  settings: &hidden {driver: {options: {NVreg_RmNvlinkBandwidth: HALF}}}
  probe:
    driver_options: &hidden_written
      names: [NVreg_RmNvlinkBandwidth]
      known: [NVreg_RmNvlinkBandwidth]
      ours: "options nvidia NVreg_RmNvlinkBandwidth=HALF\n"
      as_booted: ""
    kernel: &hidden_rule
      next_boot:
        rules: [*nouveau, [options, nvidia, NVreg_RmNvlinkBandwidth=HALF, "/etc/modprobe.d/zz-provisioner-nvidia.conf:2"]]
  findings: {driver_options.pending: {fix: reboot}}
  changes: [reboot]

and after that reboot it stays a warning:
  settings: *hidden
  probe: {driver_options: {<<: *hidden_written, as_booted: null}, kernel: *hidden_rule}
  findings: {driver_options.unverified: {severity: warning, fix: null}}

our file goes with the setting:
  probe: {driver_options: {ours: *our_text, params: "RmProfilingAdminOnly: 0\n"}, kernel: *our_rule}
  findings: {driver_options.next_boot: {fix: safe}}
  changes: [set_options]

a removal that was cut off before the initramfs was rebuilt is finished:
  probe: {driver_options: {ours: "# Managed by provisioner.\n"}}
  findings: {driver_options.next_boot: {fix: safe}}
  changes: [set_options]

an option that we removed is unloaded by a reboot:
  probe: {driver_options: {as_booted: *our_text, params: "RmProfilingAdminOnly: 0\n"}}
  findings: {driver_options.pending: {fix: reboot, says: [no longer set]}}
  changes: [reboot]

but not if the site's own file gives it too:
  probe:
    driver_options: {as_booted: *our_text, params: "RmProfilingAdminOnly: 0\n"}
    kernel: &sites_rule
      next_boot:
        rules: [*nouveau, [options, nvidia, NVreg_RestrictProfilingToAdminUsers=0, "/etc/modprobe.d/site.conf:1"]]
  findings: {}

the site's options are left alone while we have none:
  probe: {kernel: *sites_rule}
  findings: {}

someone else's driver is only verified:
  settings: {driver: {owner: external, options: {NVreg_RestrictProfilingToAdminUsers: 0}}, pin: true}
  probe: {driver_options: *asked}
  findings: {driver_options.next_boot: {fix: null}}

older facts say nothing of options:
  settings: *profiling
  probe: {driver_options: !without }
  findings: {facts.incomplete: {unknown: true}}

older facts do for an inventory that uses none of these settings:
  probe: {driver_options: !without , driver_extras: !without , peer_memory: !without }
  findings: {}
