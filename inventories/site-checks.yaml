# A site's own checks. The first has a role that mends it, and the second only reports.
version: 1
defaults:
  driver: {version: "580"}
  checks:
    scratch:
      command: [mountpoint, -q, /scratch]
      impact: down
      role: ./roles/scratch
      vars: {scratch_source: LABEL=scratch, scratch_type: xfs}
      # A job that is writing below /scratch would lose sight of its files.
      disruption: restart
    clock:
      command: [sh, -c, "timedatectl show -p NTPSynchronized | grep -x NTPSynchronized=yes"]
      impact: at_risk
groups:
  diskless:
    checks:
      scratch:
        vars: {scratch_source: tmpfs, scratch_type: tmpfs, scratch_options: size=10%}
nodes:
  gpu[01:04]: {}
  gpu05: {group: diskless}
