# Two GB200 NVL72 racks, each one IMEX domain. docs/imex.md explains the settings.
version: 1

defaults:
  ssh: {user: ubuntu}
  gpus: {count: 4, model: GB200}
  driver:
    version: "580.178.04"                    # in full: peers with different versions do not connect
    options: {NVreg_CreateImexChannel0: 1}   # one channel for all users; not with Slurm's plugin

nodes:
  a[01:18].example.com: {imex: {domain: rack-a}, labels: {rack: a}}
  b[01:18].example.com: {imex: {domain: rack-b}, labels: {rack: b}}
  # Its peers reach it at another address than SSH does.
  a01.example.com: {imex: {address: 192.0.2.11}}
  # A tray that is away stays in the list, so that its rack is not restarted.
  b07.example.com: {out_of_service: "RMA 4711"}

rollout:
  # A domain is drained, changed and returned as one, so this is one rack at a time.
  max_unavailable: 18
  # The first rack must run jobs for this long, and stay healthy, before the second follows.
  soak: 2h
