# A Slurm cluster in four racks. docs/slurm.md explains the settings.
version: 1

defaults:
  ssh: {user: ubuntu}
  driver: {version: "580"}
  slurm: {via: node}   # each node runs scontrol for itself; or `local`, or USER@HOST

groups:
  training:
    gpus: {count: 8, model: H100}
    # Its jobs run for days, so a drain may take as long.
    rollout: {max_unavailable: 2, drain: {timeout: 72h}}
  interactive:
    gpus: {count: 4, model: A100}
    # People work on these during the week.
    rollout: {window: {days: [sat, sun], from: "02:00", to: "22:00"}}

nodes:
  gpu[01:08].example.com: {group: training, labels: {rack: r1}}
  gpu[09:16].example.com: {group: training, labels: {rack: r2}}
  gpu[17:24].example.com: {group: training, labels: {rack: r3}}
  dev[1:4].example.com: {group: interactive, labels: {rack: r4}}
  # Slurm knows it as viz1, and not as dev4.
  dev4.example.com: {slurm: {node_name: viz1}}

rollout:
  max_unavailable: 3
  spread: {by: rack, max_unavailable: 1}
  drain: {timeout: 12h}
  # The first node of each kind must run jobs for this long, and stay healthy, before the rest follow.
  soak: 1h
