# tests/packaging/test_extras.py has the choice of packages.

extras that someone else installed:
  settings: &video {driver: {extras: [video]}}
  probe:
    driver_extras: {versions: &whole {libnvcuvid.so.1: 580.178.04, libnvidia-encode.so.1: 580.178.04}}
  findings: {}

a library of another version hides the packaged one:
  settings: *video
  probe:
    driver_extras: {versions: {<<: *whole, libnvcuvid.so.1: 570.86.15}}
  findings: {driver_extras.missing: {fix: null, says: [libnvcuvid.so.1 is 570.86.15, reinstall]}}

an extra that is not on offer is reported, and is not claimed as ours:
  settings: {driver: {extras: [graphics]}}
  probe: {driver_extras: {versions: &none {libEGL_nvidia.so.0: null, libGLX_nvidia.so.0: null}}}
  findings:
    driver_extras.missing: {fix: null, says: [libnvidia-gl-580-server at version 580.178.04]}

someone else's driver is only verified:
  settings: {driver: {owner: external, extras: [graphics]}, pin: true}
  probe: {driver_extras: {versions: *none}}
  findings: {driver_extras.missing: {fix: null}}

an extra of ours that has gone is forgotten:
  probe: {driver_extras: {versions: *none, added: {graphics: [libnvidia-gl]}}}
  findings: {driver_extras.record: {fix: safe}}
  changes: [record_extras]

but only once no CDI spec names it:
  probe:
    driver_extras: {versions: *none, added: {graphics: [libnvidia-gl]}, outdated_specs: [/etc/cdi/nvidia.yaml]}
  findings: {toolkit.cdi_spec: {fix: safe}}
  changes: [write_cdi_specs]

older facts say nothing of extras:
  settings: *video
  probe: {driver_extras: !without }
  findings: {facts.incomplete: {unknown: true}}
