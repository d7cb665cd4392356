# model/explanations.py describes the fields. After a change, run `make generate`.

rollout.permission:
  impact: drift
  fix: wait
  cause: >-
    A change needs more than the run was permitted, or the plan was not confirmed.
  evidence: >-
    `provisioner plan --limit NODE` shows each change with its disruption.
  meanwhile: >-
    The findings that the change would repair remain.
  cure: >-
    Run `provisioner apply --limit NODE --allow LEVEL` with the level or the flag that the summary
    names.
  prevention: >-
    Set `rollout.allow` in the inventory to the level that unattended runs may use.

rollout.busy:
  impact: drift
  fix: wait
  cause: >-
    A disruptive change waits because the GPUs are in use.
  evidence: >-
    The summary names the processes or pods. `sudo fuser -v /dev/nvidia*` lists them on the node.
  meanwhile: >-
    The running jobs are left alone, and the change is not made.
  cure: >-
    Run `provisioner apply --limit NODE --allow LEVEL` when they have ended. Adding `--ignore-busy`
    disrupts them instead.
  prevention: >-
    Set `cluster`, `slurm` or `rollout.hooks`, so that a node is drained before its turn.

rollout.controller:
  impact: drift
  fix: by hand
  cause: >-
    The node needs a reboot, and is the machine that runs the tool.
  evidence: >-
    `provisioner plan --limit NODE` shows what the reboot is for.
  meanwhile: >-
    The changes up to `restart` are made, and the rest wait.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot` from another machine. If only the reboot is
    left, run `sudo systemctl reboot` yourself.
  prevention: >-
    Run the tool from a machine that is not in the inventory.

rollout.halted:
  impact: drift
  fix: wait
  cause: >-
    The rollout stopped before this node's turn, because other nodes failed, used up the budget, or
    the run was told to stop.
  evidence: >-
    The summary gives the reason, and `provisioner history` shows what was done to each node.
  meanwhile: >-
    This node stays in service with its findings.
  cure: >-
    Repair the nodes that the summary names, then run `provisioner apply --allow LEVEL` again. To go
    on without a node, set its `out_of_service` in the inventory. `--ignore-outages` discounts those
    that are out for reasons of their own. `--limit` does not get round a halt.
  prevention: >-
    Try a change on one node with `--limit` first, and bring failed nodes back before a rollout.

rollout.unit:
  impact: drift
  fix: wait
  cause: >-
    The node takes its turn together with others, by `rollout.together` or as an IMEX domain, and
    they cannot all take it, or cannot all return.
  evidence: >-
    The summary names the unit, and the member, the limit or the budget that holds it back.
  meanwhile: >-
    If no member has been changed, all are in service. Otherwise all stay out, so that no job spans
    two versions.
  cure: >-
    Select the whole unit, raise the budget to its size, or mend the named member. Then run
    `provisioner apply --allow LEVEL`. To go on without a member, set its `out_of_service`.
  prevention: >-
    Keep `rollout.max_unavailable` at least as large as the largest unit. `provisioner validate`
    warns if it is not.

rollout.soak:
  impact: drift
  fix: wait
  cause: >-
    The first node of this kind to be changed has not yet stayed healthy for `rollout.soak`, or has
    failed to.
  evidence: >-
    The summary names the canary. `provisioner check --limit CANARY` shows its findings.
  meanwhile: >-
    This node stays in service, unchanged.
  cure: >-
    If the change is to blame, take it back in the inventory. Otherwise mend the canary. Then run
    `provisioner apply --allow LEVEL`.
  prevention: >-
    Start a rollout early enough in its window for the soak to end inside it.

rollout.window:
  impact: drift
  fix: wait
  cause: >-
    A disruptive change waits for `rollout.window` to open.
  evidence: >-
    The summary gives the window, which is set under `rollout` in the inventory.
  meanwhile: >-
    The node stays in service with its findings.
  cure: >-
    Run `provisioner apply --limit NODE --allow LEVEL` while the window is open.
  prevention: >-
    Schedule disruptive runs inside the window.

rollout.drain:
  impact: drift
  fix: by hand
  cause: >-
    The node could not be drained, or another controller is working on it, so it was not disrupted.
  evidence: >-
    The summary names the obstacle. See `kubectl get pods -A --field-selector spec.nodeName=NODE`
    and `kubectl get pdb -A`. Under Slurm, see `squeue -w NODE` and `sinfo -R`.
  meanwhile: >-
    The node's jobs, or the pods that could not be evicted, run on. The change is not made.
  cure: >-
    Move the named pod, relax its disruption budget, or wait for the named job, controller or
    server. Then run `provisioner apply --limit NODE --allow LEVEL`.
  prevention: >-
    Give disruption budgets room for one eviction, and set `rollout.drain` to suit the node's pods.
    Under Slurm, raise `rollout.drain.timeout` above the longest time limit.

rollout.unfinished:
  impact: at_risk
  fix: by hand
  traits: [unfinished_turn]
  cause: >-
    A run took the node out of service, and did not return it. The run was cut off, or the node
    failed during its turn.
  evidence: >-
    `provisioner history --limit NODE` shows that run and how far it came.
  meanwhile: >-
    The node may still be cordoned or drained, so its scheduler gives it no work.
  cure: >-
    Run `provisioner apply --limit NODE --allow LEVEL`, which finishes the work, verifies the node
    and returns it.
  prevention: >-
    Run long rollouts where they survive a lost connection, such as in tmux.

rollout.paused:
  impact: drift
  fix: wait
  traits: [paused]
  cause: >-
    Someone has paused the node. It is a warning while no change is due.
  evidence: >-
    The summary says who paused it, when and why.
  meanwhile: >-
    Jobs run as before, but neither `apply` nor `remediate` changes the node.
  cure: >-
    Run `provisioner resume --limit NODE` once the reason is gone.
  prevention: >-
    Resume a node as the last step of the work that it was paused for.

rollout.repeated:
  impact: drift
  fix: by hand
  cause: >-
    A reboot or a restart has already failed to clear a finding, so it is not repeated.
  evidence: >-
    `provisioner history --limit NODE` shows the attempt, and the other findings what is still
    wrong.
  meanwhile: >-
    The node stays as it is. `apply` fails on it, without disrupting it again.
  cure: >-
    Remove the cause: any change to the node's settings, packages, boot files or units permits
    another attempt. To insist, run `provisioner apply --limit NODE --allow reboot --retry`.
  prevention: >-
    Read the evidence of a failed repair before applying again.

rollout.reboot_withheld:
  impact: drift
  fix: by hand
  cause: >-
    A reboot or a change of driver is due, but another finding shows that the GPUs, or a third
    party's module, would not come back from it.
  evidence: >-
    The summary names that finding, and `provisioner check --limit NODE` gives its evidence.
  meanwhile: >-
    The node stays as it is, and still gets its other repairs.
  cure: >-
    Mend the finding that is named, then run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Run `provisioner check` before a maintenance window, and mend what is at risk.

rollout.no_ssh:
  impact: drift
  fix: by hand
  cause: >-
    `cluster apply` reaches none of the inventory's nodes over SSH, so it goes by the cluster alone.
    It cannot see a pause, or a run of `apply` that has not cordoned its node.
  evidence: >-
    The summary gives one node's error, and `provisioner check` gives each node's.
  meanwhile: >-
    The budget is judged from the Nodes' readiness and cordons.
  cure: >-
    Run `provisioner cluster apply` where `provisioner check` reaches the nodes.
  prevention: >-
    Set `managed: false` for nodes that are never reached over SSH.

rollout.kept_out:
  impact: drift
  fix: wait
  cause: >-
    A disrupted node has not been returned to service. It has a fault that showed only after its
    changes, or its diagnostics wait because the GPUs are in use.
  evidence: >-
    The summary names the fault or the processes.
  meanwhile: >-
    The node stays cordoned or drained, and counts against the budget.
  cure: >-
    Run `provisioner apply --limit NODE --allow LEVEL`, once the GPUs are idle. It repairs and tests
    the node, and returns it.
  prevention: >-
    Set `cluster`, `slurm` or `rollout.hooks`, so that no job starts on a node in its turn.

rollout.unfit:
  impact: drift
  fix: by hand
  cause: >-
    A disruptive change is due on a node that could not be returned to service afterwards, so it is
    not taken out. It lacks a GPU, or could not pass `health.diagnostics`.
  evidence: >-
    The node's other findings say what it lacks.
  meanwhile: >-
    The node stays as it is, and the rollout goes on without it.
  cure: >-
    Mend the GPU, set `gpus.count` if it was removed, or install DCGM. Then run `provisioner apply
    --limit NODE --allow LEVEL`.
  prevention: >-
    Run `provisioner check` before a maintenance window, and mend what is down.

rollout.left_closed:
  impact: drift
  fix: by hand
  cause: >-
    The node has had its turn, but is drained or down in Slurm for a reason that is not ours.
  evidence: >-
    The summary has the reason. `sinfo -R` also shows who gave it, and when.
  meanwhile: >-
    It gets no jobs, and counts against the budget.
  cure: >-
    Once that reason is dealt with, run `scontrol update NodeName=NODE State=RESUME`.
  prevention: >-
    None is needed for a drain that someone meant. If Slurm found too few GPUs, have slurmd start
    after the driver.
