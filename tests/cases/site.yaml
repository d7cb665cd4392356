a check that passes:
  settings: &scratch {checks: {scratch: {command: [mountpoint, /scratch], impact: down}}}
  probe:
    site:
      python: [3, 12]
      checks:
        scratch: &passed
          {command: [mountpoint, /scratch], rc: 0, trouble: "", output: [], awaits_reboot: null}
  findings: {}

a check that fails has its own impact and its output:
  settings: *scratch
  probe: &failed
    site:
      python: [3, 12]
      checks: {scratch: {<<: *passed, rc: 32, output: [/scratch is not a mountpoint]}}
  findings:
    site.scratch:
      {impact: down, fix: null, says: ["`mountpoint /scratch` exited with 32", is not a mountpoint]}

a check that hangs fails:
  settings: *scratch
  probe:
    site:
      checks: {scratch: {<<: *passed, rc: -1001, trouble: mountpoint did not finish in 30 s}}
  findings: {site.scratch: {impact: down, says: [did not finish in 30 s]}}

a check that is turned off:
  settings: {checks: {scratch: {command: [mountpoint, /scratch], enabled: false}}}
  probe: *failed
  findings: {}

facts from before the check was written:
  settings: *scratch
  findings: {facts.incomplete: {unknown: true}}

facts from before its command was changed:
  settings: {checks: {scratch: {command: [mountpoint, /other]}}}
  probe: {site: {checks: {scratch: *passed}}}
  findings: {facts.incomplete: {unknown: true}}

a role is the fix, at its stated disruption:
  settings: &with_role
    checks:
      scratch: {command: [mountpoint, /scratch], role: inventories/roles/scratch, disruption: restart}
  probe: *failed
  findings: {site.scratch: {impact: drift, fix: restart}}
  changes: [run_role]

a reboot that another version of the role left due does not stand in for this one:
  settings: *with_role
  probe: {site: {python: [3, 12], checks: {scratch: {<<: *passed, rc: 1, awaits_reboot: other}}}}
  findings: {site.scratch: {fix: restart}}
  changes: [run_role]

no node is drained for a role that its Python cannot run:
  settings: *with_role
  probe: {site: {python: [3, 6], checks: {scratch: {<<: *passed, rc: 1}}}}
  findings: {site.scratch: {fix: null, says: [python3.12]}}

a listed package that is installed:
  settings: &nvtop {packages: [nvtop]}
  probe: {site: {is_installed: {nvtop: true}}}
  findings: {}

a listed package that no repository has stops no other repair:
  settings: *nvtop
  probe:
    site: {is_installed: {nvtop: false}}
    smi: {query: {out: !edit [Enabled, Disabled]}}
  findings: {packages.listed_unavailable: {fix: null, says: [nvtop]}, persistence.off: {}}
  changes: [set_persistence]

facts from before a package was listed:
  settings: *nvtop
  findings: {facts.incomplete: {unknown: true, says: [nvtop]}}

a package of ours that someone has removed already:
  probe: {site: {is_installed: {nvtop: false}, our_packages: [nvtop]}}
  findings: {}

a package of ours that someone holds is kept:
  probe:
    site: {is_installed: {nvtop: true}, our_packages: [nvtop]}
    packages: {listing: !edit ["hi |libnvidia-container1|", "hi |nvtop|all|3.0\nhi |libnvidia-container1|"]}
  findings: {packages.unlisted_kept: {severity: warning, says: [someone holds it]}}
