a node that has never had the guard is left alone:
  probe: {automatic_updates: {is_written: false}}
  findings: {}

saved facts that know nothing of the guard:
  probe: {automatic_updates: !without }
  findings: {}

a file of the guard is gone:
  probe: {automatic_updates: {changed: [/etc/needrestart/conf.d/provisioner.conf]}}
  findings: {pins.guard: {impact: at_risk, fix: safe, says: [provisioner.conf]}}
  changes: [set_guard]

the guard goes with the holds, and is not restored first:
  settings: {pin: false}
  probe: {automatic_updates: {changed: [/etc/needrestart/conf.d/provisioner.conf]}}
  findings: {pins.unwanted: {fix: safe}}
  changes: [set_holds]

a guard that has outlived the holds:
  settings: {pin: false}
  probe: {state: {holds: []}}
  findings: {pins.unwanted: {fix: safe, says: [guard]}}
  changes: [set_guard]

a site's automatic reboot is no finding while no hold is due:
  probe:
    automatic_updates: &rebooting {is_written: false, reboot_file: /etc/apt/apt.conf.d/50site}
  findings: {}

the plan says that the first hold turns it off:
  probe:
    automatic_updates: *rebooting
    packages: {listing: !edit ["hi |libnvidia-container1|", "ii |libnvidia-container1|"]}
  findings: {pins.missing: {}, pins.automatic_reboot: {severity: warning, says: [50site]}}
  changes: [set_holds]
