imex.version:
  impact: down
  fix: restart
  cause: >-
    IMEX, which shares GPU memory between the trays of a GB200 or GB300 rack, is not at the driver's
    version.
  evidence: >-
    Compare `dpkg -l 'nvidia-imex*'` or `rpm -qa 'nvidia-imex*'` with `/proc/driver/nvidia/version`.
  meanwhile: >-
    Jobs within the tray run. Jobs that use NVLink across trays fail.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`, which installs the matching package.
    Without `imex.domain`, restart `nvidia-imex` yourself if the host runs it.
  prevention: >-
    Leave `pin` on, which holds IMEX with the driver.

imex.missing:
  impact: drift
  fix: safe
  cause: >-
    The node has no IMEX package. On a GB200 or GB300 tray without `imex.domain`, this is a warning,
    and nothing is installed.
  evidence: >-
    Run `dpkg -l 'nvidia-imex*'` or `rpm -qa 'nvidia-imex*'`.
  meanwhile: >-
    Jobs within the tray run. No job can use NVLink across trays.
  cure: >-
    Set `imex.domain`, and run `provisioner apply`. With `driver.owner: external`, install the
    package yourself, at the driver's version.
  prevention: >-
    Once it is installed, it follows the driver.

imex.unavailable:
  impact: drift
  fix: stops
  cause: The wanted driver is on offer, but no IMEX package of its version is.
  evidence: Run `apt-cache madison nvidia-imex nvidia-imex-BRANCH` or `dnf list 'nvidia-imex*'`.
  meanwhile: Nothing on the node is changed.
  cure: >-
    Mirror the package, or choose a `driver.version` or a `driver.source` that has it. Debian's
    archive and Ubuntu's desktop series have none.
  prevention: Mirror all that `provisioner mirror-list` prints.

imex.stopped:
  impact: down
  fix: safe
  cause: >-
    The node's IMEX daemon is not running. On a node that does not have its domain's node list yet,
    this is only drift.
  evidence: Run `systemctl status nvidia-imex`, and read /var/log/nvidia-imex.log.
  meanwhile: Jobs within the tray run. Jobs that use NVLink to or from this tray fail.
  cure: >-
    Run `provisioner apply --limit NODE`. If the daemon ends at once, see that `imex.address` is an
    address of the node. A mask that someone else placed is left to you.
  prevention: Do not also start and stop the service from a scheduler's prolog and epilog.

imex.nodes:
  impact: drift
  fix: restart
  cause: The running IMEX daemon has another node list than its domain, or the same in another order.
  evidence: Compare `nvidia-imex-ctl -N` with /etc/nvidia-imex/nodes_config.cfg on two nodes.
  meanwhile: It connects only to the nodes that have the same list as it has.
  cure: >-
    End the jobs that span the domain's nodes, and run `provisioner apply --allow restart` for all
    of them. To keep the present list, state it as `imex.nodes`.
  prevention: Give a tray that is away an `out_of_service`, and leave it in the inventory.

imex.config:
  impact: drift
  fix: restart
  cause: >-
    IMEX's command service is off, or does not listen on the socket at which the DRA driver asks it.
  evidence: Run `grep ^IMEX_CMD /etc/nvidia-imex/config.cfg` and `nvidia-imex-ctl -q`.
  meanwhile: >-
    Nothing shows whether the peers are connected. With host-managed IMEX, no pod gets a channel.
  cure: Run `provisioner apply --limit NODE --allow restart`, while no job spans this node.
  prevention: Keep other tools from replacing config.cfg.

imex.next_boot:
  impact: at_risk
  fix: safe
  cause: IMEX's unit is masked or not enabled, or its files do not describe the node's domain.
  evidence: Run `systemctl is-enabled nvidia-imex`, and read /etc/nvidia-imex/nodes_config.cfg.
  meanwhile: A daemon that runs is not affected. After a reboot, the node is not in its domain.
  cure: Run `provisioner apply --limit NODE`. A mask that someone else placed is left to you.
  prevention: Keep other tools from editing the node list.

imex.peers:
  impact: at_risk
  fix: by hand
  traits: [depends_on_peers]
  cause: >-
    Not every node of the IMEX domain is connected to every other. The finding names each peer, and
    whether it has another version, has another node map or cannot be reached.
  evidence: Run `nvidia-imex-ctl -N`. Every cell must be `C`, whatever `READY` and `UP` say.
  meanwhile: Jobs on nodes that are connected to each other run. Jobs that include such a peer fail.
  cure: >-
    Mend the peer, as by `provisioner apply` without `--limit`. Open the TCP ports 50000 and 50005
    between the nodes. For a tray that is away, set its `out_of_service`.
  prevention: State `driver.version` in full, and apply a change of it to the whole domain.

imex.split:
  impact: at_risk
  fix: none
  cause: The plan changes the driver of a node that has IMEX peers which this run cannot change.
  evidence: During the rollout, `nvidia-imex-ctl -N` shows `!V!`.
  meanwhile: Jobs that span nodes with the old driver and nodes with the new one fail.
  cure: Give the other peers the same driver.
  prevention: Have the command manage the whole domain, which then takes one turn.

imex.unmasked:
  impact: at_risk
  fix: safe
  cause: The DRA driver runs its own IMEX daemon on this node, and the host's unit is not masked.
  evidence: Run `systemctl is-enabled nvidia-imex` and `systemctl is-active nvidia-imex`.
  meanwhile: While the host's daemon runs, the DRA driver's ComputeDomains cannot be relied on.
  cure: Run `provisioner apply --limit NODE`. To stop a daemon that runs, add `--allow restart`.
  prevention: Keep other tools from unmasking the unit.

imex.channels:
  impact: drift
  fix: none
  cause: The node has no IMEX channel, and nothing was found that would make one for a job.
  evidence: Run `ls /dev/nvidia-caps-imex-channels`.
  meanwhile: CUDA refuses to share memory across nodes, with an error about permissions.
  cure: >-
    Set `NVreg_CreateImexChannel0` to 1 under `driver.options`, for one channel that all users
    share. Slurm's `SwitchType=switch/nvidia_imex` gives each job its own.
  prevention: Decide on the channels when you set `imex.domain`.

imex.unwanted:
  impact: drift
  fix: restart
  cause: This tool set up IMEX, and `imex.domain` has since been removed.
  evidence: See `imex` and `installed_for` in /var/lib/provisioner/journal.json.
  meanwhile: The daemon runs on, with the node list that it had.
  cure: Run `provisioner apply --limit NODE --allow restart`, or put the setting back.
  prevention: None is needed.
