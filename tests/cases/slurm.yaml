# Slurm's GRES against the four A100s, and whether the node would be drained.

GRES that are right:
  settings: &under_slurm {slurm: {via: node}}
  probe:
    slurm: &right
      is_running: true
      is_enabled: true
      names: [gpu01]
      gres: gpu:a100:4
      gres_conf: &listed
        autodetect: ""
        is_overridden: false
        lines:
          - &four_files
            name: gpu
            type: A100
            devices: [[/dev/nvidia0], [/dev/nvidia1], [/dev/nvidia2], [/dev/nvidia3]]
            missing: []
  findings: {}

slurmd runs, and nothing drains the node:
  probe: {slurm: *right}
  findings: {slurm.not_drained: {severity: warning, impact: at_risk}}

a hook drains it:
  settings: {has_before_hook: true}
  probe: {slurm: *right}
  findings: {}

a playbook drains its own nodes:
  settings: {is_from_playbook: true}
  probe: {slurm: *right}
  findings: {}

a slurmd that does not run starts no job:
  probe: {slurm: {<<: *right, is_running: false}}
  findings: {}

another node would be drained in its place:
  settings: {slurm: {via: node}, persistence: false}
  probe: {slurm: {<<: *right, names: [n001]}}
  findings:
    slurm.node_name: {says: ["draining gpu01", "set slurm.node_name to n001"]}
    persistence.on: {}
  changes: []

the name of a slurmd that does not run is only a guess:
  settings: *under_slurm
  probe: {slurm: {<<: *right, names: [n001], is_running: false}}
  findings: {slurm.node_name: {severity: warning}}

its name in Slurm is stated:
  settings: {slurm: {node_name: n001}}
  probe: {slurm: {<<: *right, names: [n001]}}
  findings: {}

neither the files nor slurmctld know the node:
  settings: *under_slurm
  probe: {slurm: {is_running: true, is_enabled: true, error: no slurm.conf was found}}
  findings: {slurm.unverified: {severity: warning, says: [no slurm.conf was found]}}

slurmctld expects more of a dynamic node than it has:
  settings: *under_slurm
  probe: {slurm: {is_running: true, is_enabled: true, names: [gpu01], gres: "gpu:8"}}
  findings:
    slurm.gres: {impact: down, says: ["expects gpu:8", "has gpu:nvidia_a100_80gb_pcie:4"]}

a device file that is not there:
  settings: *under_slurm
  probe:
    slurm:
      <<: *right
      gres_conf:
        <<: *listed
        lines:
          - *four_files
          - {name: mps, type: "", devices: [[/dev/nvidia4]], missing: [/dev/nvidia4]}
  findings: {slurm.gres: {says: ["names /dev/nvidia4"]}}

shares of GPUs are no GPUs:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "mps:400,gpu:a100:no_consume:4,shard:a100:32,bandwidth:4G"}}
  findings: {}

slurm.conf need not name the type:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "gpu:4"}}
  findings: {}

the two files differ in the type:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "gpu:a100:3,gpu:h100"}}
  findings: {slurm.gres: {says: ["no File for gpu:h100:1"]}}

with config_overrides, slurmctld takes GPUs without files:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres_conf: {<<: *listed, lines: [], is_overridden: true}}}
  findings: {}

a GPU that Slurm is not told of:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "gpu:a100:3"}}
  findings: {slurm.unused_gpus: {severity: warning, impact: drift, says: ["ask for 1 of them"]}}

no GRES at all:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: ""}}
  findings: {slurm.unused_gpus: {severity: warning, says: ["expects no GPU"]}}

a detected type is any part of the name:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "gpu:a100_80gb:4", gres_conf: &nvml {<<: *listed, autodetect: nvml, lines: []}}}
  findings: {}

another model than is detected:
  settings: *under_slurm
  probe: {slurm: {<<: *right, gres: "gpu:h100:4", gres_conf: *nvml}}
  findings: {slurm.gres: {says: ["AutoDetect=nvml does not find gpu:h100:4"]}}

MIG instances beside whole GPUs, where the longer type chooses first:
  settings: *under_slurm
  probe:
    smi: &halved
      query: {out: !edit ["Disabled, Default\n1", "Enabled, Default\n1"]}
      instances: "GPU 0: A100\n  MIG 3g.40gb\n  MIG 3g.40gb\nGPU 1: A100\n"
      instances_maker: /etc/systemd/system/mig.service
    slurm: &with_instances {<<: *right, gres: "gpu:a100:3,gpu:3g.40gb:2", gres_conf: *nvml}
  findings: {}

another MIG profile than is detected:
  settings: *under_slurm
  probe: {smi: *halved, slurm: {<<: *with_instances, gres: "gpu:a100:3,gpu:1g.10gb:2"}}
  findings: {slurm.gres: {says: ["does not find gpu:1g.10gb:2", "pcie_3g.40gb:2"]}}

only NVML detects instances:
  settings: *under_slurm
  probe: {smi: *halved, slurm: {<<: *with_instances, gres_conf: {<<: *nvml, autodetect: nvidia}}}
  findings: {slurm.gres: {says: ["AutoDetect=nvidia does not find gpu:3g.40gb:2"]}}

a partitioned GPU is offered whole:
  settings: *under_slurm
  probe: {smi: *halved, slurm: *right}
  findings: {slurm.gres: {says: ["files of 4 whole GPUs, and there are 3"]}}

instances that are listed by their files:
  settings: *under_slurm
  probe:
    smi: *halved
    slurm:
      <<: *with_instances
      gres_conf:
        <<: *listed
        lines:
          - {<<: *four_files, devices: [[/dev/nvidia1], [/dev/nvidia2], [/dev/nvidia3]]}
          - {<<: *four_files, type: 3g.40gb, devices: [[/dev/nvidia0, /dev/nvidia-caps/nvidia-cap12]]}
          - {<<: *four_files, type: 3g.40gb, devices: [[/dev/nvidia0, /dev/nvidia-caps/nvidia-cap21]]}
  findings: {}

a GPU that does not answer has its own finding:
  settings: *under_slurm
  probe:
    smi: {query: {out: !edit ["\n3, 00000000:47:00.0", "\nUnable to determine the device handle"]}}
    slurm: *right
  findings: {gpus.lost: {}}
