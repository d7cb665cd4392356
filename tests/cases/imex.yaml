# Packages, and what needs a whole inventory, are in tests/unit/components/test_imex.py.

a connected domain, whoever set it up:
  settings: &domain {imex: {domain: a, nodes: [10.0.0.1, 10.0.0.2, 10.0.0.3]}}
  probe:
    packages: &installed
      listing: !edit
        - "hi |libnvidia-container1|"
        - |-
          hi |nvidia-imex-580|amd64|580.178.04-1
          hi |libnvidia-container1|
    imex:
      service: &working
        unit: &unit {LoadState: loaded, ActiveState: active, SubState: running, UnitFileState: enabled}
        is_masked: false
        config: /etc/nvidia-imex/config.cfg
        settings: {IMEX_CMD_ENABLED: "1"}
        list_path: /etc/nvidia-imex/nodes_config.cfg
        nodes: [10.0.0.1, 10.0.0.2, 10.0.0.3]
        is_list_newer: false
        has_socket: false
        has_channel: true
        has_slurm_plugin: false
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.178.04
            Node #1   - 10.0.0.2      - READY                - Version: 580.178.04
            Node #2   - 10.0.0.3      - READY                - Version: 580.178.04
             Nodes From\To  0   1   2
                   0        C   C   C
                   1        C   C   C
                   2        C   C   C
  findings: {}

a list that was written again with the same content needs no restart:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, is_list_newer: true}}}
  findings: {}

a command service that answers needs no line in the file:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, settings: {}}}}
  findings: {}

someone else's service is left alone without the setting:
  probe: {packages: *installed, imex: {service: *working}}
  findings: {}

older facts matter only with the setting:
  probe: {imex: !without , grace: !without }
  findings: {}

facts that were saved without the setting:
  settings: *domain
  probe: {packages: *installed}
  findings: {facts.incomplete: {unknown: true}}

READY and UP prove nothing:
  settings: *domain
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.178.04
            Node #1   - 10.0.0.2      - READY                - Version: 580.173.02
            Node #2   - 10.0.0.3      - READY                - Version: 580.178.04
             Nodes From\To  0   1   2
                   0        C  !V!  C
                   1       !V!  C  !V!
                   2       !M! !V!  C
            Domain State: UP
  findings:
    imex.peers:
      impact: at_risk
      fix: null
      says: ["10.0.0.2: another version, 580.173.02 against 580.178.04", "10.0.0.3: another node map"]

a peer that is away:
  settings: *domain
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        is_list_newer: true
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.178.04
            Node #1   - 10.0.0.2      - UNAVAILABLE          - Version:
            Node #2   - 10.0.0.3      - READY                - Version: 580.178.04
             Nodes From\To  0   1   2
                   0        C   R   C
                   1        I   I   I
                   2        C   R   C
  findings: {imex.peers: {impact: at_risk, fix: null, says: ["connected: 10.0.0.2: not reachable"]}}

two peers that do not reach each other:
  settings: *domain
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.178.04
            Node #1   - 10.0.0.2      - READY                - Version: 580.178.04
            Node #2   - 10.0.0.3      - READY                - Version: 580.178.04
             Nodes From\To  0   1   2
                   0        C   C   C
                   1        C   C   N
                   2        C   C   C
  findings: {imex.peers: {says: ["10.0.0.2 and 10.0.0.3: no connection (N)"]}}

no table is no proof, and no reason for a restart:
  settings: *domain
  probe:
    packages: *installed
    imex: {service: {<<: *working, table: &silent {out: "", error: did not finish in 60 s}}}
  findings: {imex.peers: {impact: at_risk, fix: null, says: [did not finish]}}

a daemon that waits for its quorum is not restarted:
  settings: *domain
  probe:
    packages: *installed
    imex: {service: {<<: *working, unit: {<<: *unit, ActiveState: activating, SubState: start}, table: null}}
  findings: {imex.peers: {fix: null, says: [still starting]}}

the command service is off:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, table: *silent, settings: {IMEX_CMD_ENABLED: "0"}}}}
  findings: {imex.config: {fix: restart}}
  changes: [run_imex]

a tray is added:
  settings: {imex: {domain: a, nodes: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}}
  probe: {packages: *installed, imex: {service: *working}}
  findings: {imex.nodes: {fix: restart, says: [without 10.0.0.4]}}
  changes: [run_imex]

the file has the new order, and the daemon the old:
  settings: {imex: {domain: a, nodes: &reversed [10.0.0.3, 10.0.0.2, 10.0.0.1]}}
  probe: {packages: *installed, imex: {service: {<<: *working, nodes: *reversed}}}
  findings: {imex.nodes: {fix: restart, says: [another order]}}
  changes: [run_imex]

every peer refuses a daemon that is older than its list:
  settings: *domain
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        is_list_newer: true
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.178.04
            Node #1   - 10.0.0.2      - READY                - Version: 580.178.04
            Node #2   - 10.0.0.3      - READY                - Version: 580.178.04
             Nodes From\To  0   1   2
                   0        C  !M! !M!
                   1       !M!  C   C
                   2       !M!  C   C
  findings: {imex.nodes: {fix: restart, says: [after its start]}}
  changes: [run_imex]

only the file is wrong, so the daemon runs on:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, nodes: [10.0.0.1]}}}
  findings: {imex.next_boot: {impact: at_risk, fix: safe}}
  changes: [run_imex]

an older daemon is still running, alone:
  settings: {imex: {domain: a, nodes: [10.0.0.1]}}
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        nodes: [10.0.0.1]
        table:
          error: ""
          out: |
            Node #0   * 10.0.0.1 *    - READY                - Version: 580.17
             Nodes From\To  0
                   0        C
  findings: {imex.version: {fix: restart, says: [still running]}}
  changes: [run_imex]

an early release that shows no versions:
  settings: {imex: {domain: a, nodes: [10.0.0.1, 10.0.0.2]}}
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        nodes: [10.0.0.1, 10.0.0.2]
        table:
          error: ""
          out: |
            Node #0   - 10.0.0.1        - READY
            Node #1   - 10.0.0.2        - READY

             Nodes From\To  0   1
                   0        C   C
                   1        C   C
            Domain State: UP
  findings: {}

a tray is replaced by name in the file, and the daemon has the old name:
  settings: {imex: {domain: a, nodes: [t1, t3]}}
  probe:
    packages: *installed
    imex:
      service:
        <<: *working
        nodes: [t1, t3]
        is_list_newer: true
        table:
          error: ""
          out: |
            Node #0   * t1 *    - READY                - Version: 580.178.04
            Node #1   - t2      - READY                - Version: 580.178.04
             Nodes From\To  0   1
                   0        C   C
                   1        C   C
  findings: {imex.nodes: {fix: restart, says: [without t3 and with t2]}}
  changes: [run_imex]

a daemon that shows names as addresses is not restarted for it:
  settings: {imex: {domain: a, nodes: &names [t1, t2, t3]}}
  probe: {packages: *installed, imex: {service: {<<: *working, nodes: *names, is_list_newer: true}}}
  findings: {}

someone else's mask over a daemon that runs is no outage:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, is_masked: true}}}
  findings: {imex.next_boot: {impact: at_risk, fix: null, says: [someone has masked]}}

the first start disturbs nobody:
  settings: *domain
  probe:
    packages: *installed
    smi: &busy {holders: {"4000": python3}}
    imex:
      service: &bare
        <<: *working
        unit: {<<: *unit, ActiveState: inactive, SubState: dead, UnitFileState: disabled}
        nodes: []
        table: null
  findings: {imex.stopped: {impact: drift, fix: safe}}
  changes: [run_imex]

a member whose daemon has ended is down:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *bare, nodes: [10.0.0.1, 10.0.0.2, 10.0.0.3]}}}
  findings: {imex.stopped: {impact: down, fix: safe}}
  changes: [run_imex]

someone else's mask stays:
  settings: *domain
  probe: {packages: *installed, imex: {service: &masked {<<: *bare, is_masked: true}}}
  findings: {imex.stopped: {fix: null, says: [someone has masked]}}

so does one that lasts until the next boot:
  settings: *domain
  probe:
    packages: *installed
    imex: {service: {<<: *bare, unit: {LoadState: masked, ActiveState: inactive, UnitFileState: masked-runtime}}}
  findings: {imex.stopped: {fix: null, says: [someone has masked]}}

to lift our own mask reloads systemd:
  settings: *domain
  probe: {packages: *installed, smi: *busy, imex: {record: {masked: true}, service: *masked}}
  findings: {imex.stopped: {fix: restart}}
  changes: [run_imex]

no job could get a channel:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, has_channel: false}}}
  findings: {imex.channels: {severity: warning}}

Slurm makes the channels:
  settings: *domain
  probe: {packages: *installed, imex: {service: {<<: *working, has_channel: false, has_slurm_plugin: true}}}
  findings: {}

the DRA driver's chart runs its own daemon unless it is told not to:
  settings: &dra {imex: {domain: a}, cluster: {allocation: dra}}
  probe: {packages: *installed, imex: {service: *bare}}
  findings: {imex.unmasked: {fix: safe}}
  changes: [mask_imex]

to stop the host's daemon for it is a restart:
  settings: *dra
  probe: {packages: *installed, imex: {service: *working}}
  findings: {imex.unmasked: {fix: restart}}
  changes: [mask_imex]

a site's own unit file cannot be masked, so the node is not drained for it:
  settings: *dra
  probe: {packages: *installed, imex: {service: {<<: *working, has_own_unit_file: true}}}
  findings: {imex.unmasked: {fix: null, says: [move that away]}}

it is masked already:
  settings: *dra
  probe: {packages: *installed, imex: {service: *masked}}
  findings: {}

with ComputeDomains off, the host runs it:
  settings: {<<: *domain, cluster: {allocation: dra, compute_domains: false}}
  probe: {packages: *installed, imex: {service: *working}}
  findings: {}

host-managed mode needs the socket:
  settings:
    <<: *domain
    cluster:
      allocation: dra
      operator: {values: {draDriver: {computeDomains: {kubeletPlugin: {env: [{name: IMEX_MODE, value: hostManaged}]}}}}}
  probe: {packages: *installed, imex: {service: *working}}
  findings: {imex.config: {fix: restart, says: [IMEX_CMD_UNIX_DOMAIN_PATH=/etc/nvidia-imex/imex_ctrl.sock]}}
  changes: [run_imex]

a service that we started is stopped with its setting:
  probe: {packages: *installed, imex: {record: {was_in_use: false, enabled: true}, service: *working}}
  findings: {imex.unwanted: {fix: restart}}
  changes: [undo_imex]

one that served a domain before runs on:
  probe: {packages: *installed, imex: {record: {was_in_use: true, enabled: true}, service: *working}}
  findings: {imex.unwanted: {fix: safe}}
  changes: [undo_imex]
