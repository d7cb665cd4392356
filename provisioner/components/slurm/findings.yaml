slurm.gres:
  impact: down
  fix: none
  cause: >-
    slurm.conf or gres.conf gives the node GPUs or MIG instances that it does not have, or that slurmd
    cannot find.
  evidence: >-
    On the node, compare `nvidia-smi -L` with `slurmd -G`, and with `Gres=` in `scontrol show node
    NAME`.
  meanwhile: >-
    Jobs can be given a device that is not there. Once slurmd restarts, it either exits or registers
    as invalid, and Slurm drains the node.
  cure: >-
    If a GPU is missing, have it repaired. Otherwise correct Slurm's files, restart slurmctld and the
    node's slurmd, and resume the node.
  prevention: Change Slurm's files together with `mig`, and use `AutoDetect=nvml`.

slurm.unused_gpus:
  impact: drift
  fix: none
  cause: The node has more GPUs or MIG instances than `Gres=` gives it in slurm.conf.
  evidence: Compare `nvidia-smi -L` on the node with `Gres=` in `scontrol show node NAME`.
  meanwhile: No job can ask for the rest, and Slurm does not keep jobs away from them.
  cure: Unless they are kept out on purpose, add them to slurm.conf and gres.conf.
  prevention: Change Slurm's files together with the hardware and `mig`.

slurm.not_drained:
  impact: at_risk
  fix: none
  cause: slurmd runs on the node, and the inventory has neither `slurm` nor a `before` hook for it.
  evidence: Run `systemctl status slurmd` on the node.
  meanwhile: >-
    Slurm goes on starting jobs on the node during a change, and a reboot kills them. It then marks
    the node as down.
  cure: "Add `slurm: {via: node}` to the inventory. See docs/slurm.md."
  prevention: Start from `provisioner init --discover`, which adds it.

slurm.node_name:
  impact: at_risk
  fix: none
  cause: The name by which the node would be drained is not the one that its slurmd has.
  evidence: Run `scontrol show aliases` on the node, and look for `-N` among slurmd's arguments.
  meanwhile: >-
    While slurmd runs, nothing on the node is changed, since another node might be drained in its
    place.
  cure: Set `slurm.node_name` for the node.
  prevention: Give nodes the same names in the inventory as in slurm.conf.

slurm.unverified:
  impact: drift
  fix: none
  cause: Slurm's files were not found or do not have the node, and `scontrol` did not know it either.
  evidence: Run `scontrol show node NAME` on the node, as root.
  meanwhile: Neither the node's GRES nor its name in Slurm is checked.
  cure: >-
    Start slurmd, which tells where its files are. If it runs, add the node to slurm.conf or let root
    read that file.
  prevention: Set `slurm.conf_file` if slurm.conf is in an unusual place.
