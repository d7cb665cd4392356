# model/explanations.py describes the fields. After a change, run `make generate`.

mig.layout:
  impact: drift
  fix: restart
  traits: [gpu_service]
  cause: >-
    A GPU's MIG mode or instances differ from `mig`, or are still ours after that setting was
    removed.
  evidence: >-
    Run `nvidia-smi -L` on the node. After a boot, `journalctl -u provisioner-gpu-mig` shows what
    was tried.
  meanwhile: >-
    Jobs do not find the devices that they ask for. On a GPU in MIG mode with no instances, CUDA
    finds none.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart` while no job has a GPU.
  prevention: >-
    Change the layout in the inventory, and not with `nvidia-smi mig`.

mig.pending:
  impact: drift
  fix: reboot
  traits: [gpu_service]
  cause: >-
    A GPU's MIG mode has been set, but the GPU could not be reset. That is usual for an Ampere GPU
    in a virtual machine.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,mig.mode.current,mig.mode.pending --format=csv` on the node.
  meanwhile: >-
    The GPU stays in its old mode, with no instances.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Stop other programs that keep the GPUs open before a change of layout.

mig.next_boot:
  impact: at_risk
  fix: safe
  traits: [gpu_service]
  cause: >-
    A reboot would lose the GPUs' MIG instances. Without `mig`, this is a warning for an Ampere GPU,
    since something that the probe cannot see may make them.
  evidence: >-
    Run `systemctl is-enabled provisioner-gpu-mig nvidia-mig-manager`, and search the boot scripts
    for `nvidia-smi mig`.
  meanwhile: >-
    Jobs run until the next reboot. An Ampere GPU keeps its MIG mode, so CUDA then finds no device.
  cure: >-
    Describe the layout under `mig` and run `provisioner apply --limit NODE`, which changes no GPU.
    If our unit is masked, unmask it first. Or enable mig-parted's service, and leave `mig` out.
  prevention: >-
    Have the instances made at every boot, and keep other tools from disabling or editing
    `provisioner-gpu-mig.service` and its script.

mig.unfinished:
  impact: at_risk
  fix: safe
  traits: [gpu_service]
  cause: >-
    A change of MIG layout was cut off after it had stopped DCGM, its exporter or NVSM.
  evidence: >-
    The finding names the units. Run `systemctl status` on them.
  meanwhile: >-
    The GPUs are not monitored.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    A change outlives its SSH connection, so only killing its process on the node does this.

mig.left_over:
  impact: drift
  fix: safe
  traits: [gpu_service]
  cause: >-
    Our record or boot unit still has a layout for a GPU that `mig` no longer names.
  evidence: >-
    Read `/var/lib/provisioner/gpu-mig.json` on the node.
  meanwhile: >-
    The next boot may make the old instances again.
  cure: >-
    Run `provisioner apply --limit NODE`, which changes no GPU.
  prevention: >-
    Run `apply` after removing the setting.

mig.cdi_spec:
  impact: down
  fix: safe
  traits: [gpu_service]
  cause: >-
    A CDI spec has other MIG devices than the GPUs have.
  evidence: >-
    Compare `nvidia-ctk cdi list` with `nvidia-smi -L`.
  meanwhile: >-
    A container that asks for a MIG device through CDI fails to start, or gets another device.
  cure: >-
    Run `provisioner apply --limit NODE`. If `toolkit.owner` is not `host`, run `sudo nvidia-ctk cdi
    generate --output=PATH`.
  prevention: >-
    Change the layout in the inventory, so that the specs follow it.

mig.other_owner:
  impact: drift
  fix: by hand
  traits: [gpu_service]
  cause: >-
    `mig` is set, and mig-parted's `nvidia-mig-manager.service` is enabled on the node.
  evidence: >-
    Run `systemctl cat nvidia-mig-manager` on the node.
  meanwhile: >-
    The GPUs keep mig-manager's layout, and `mig` is not applied.
  cure: >-
    Run `sudo systemctl disable nvidia-mig-manager`, or remove `mig` for this node.
  prevention: >-
    Give a node's layout one owner.

mig.unsupported:
  impact: drift
  fix: by hand
  traits: [gpu_service]
  cause: >-
    `mig` names a GPU that the node lacks, or a layout that a GPU cannot hold. No GPU of the node is
    then changed.
  evidence: >-
    Run `nvidia-smi -L` on the node. In MIG mode, `nvidia-smi mig -lgip` lists the profiles.
  meanwhile: >-
    The GPUs keep the layout that they have.
  cure: >-
    Correct `mig` for this node, and run `provisioner plan --limit NODE`.
  prevention: >-
    Set `gpus.count` and `gpus.model`, so that `provisioner validate` finds this without the node.

mig.unread:
  impact: at_risk
  fix: by hand
  traits: [gpu_service]
  cause: >-
    nvidia-smi lists a GPU, but does not tell its MIG mode or instances.
  evidence: >-
    Run `nvidia-smi -L` on the node.
  meanwhile: >-
    The layout is not checked or changed.
  cure: >-
    Mend what nvidia-smi reports, and run `provisioner check --limit NODE`.
  prevention: >-
    Watch the GPU's health, since a failing one often answers only in part.

mig.contested:
  impact: at_risk
  fix: by hand
  traits: [gpu_service]
  cause: >-
    Another unit or script makes MIG instances at boot, as provisioner does. This is a warning.
  evidence: >-
    Read the file that the finding names.
  meanwhile: >-
    After a reboot, the GPUs have the layout of whichever ran first, or parts of both.
  cure: >-
    Remove the `nvidia-smi mig` commands from that file.
  prevention: >-
    Give a node's layout one owner.

mig.unmatched:
  impact: drift
  fix: by hand
  traits: [gpu_service]
  cause: >-
    Each entry of `mig` has a `device-filter`, and none of them takes in a GPU of this node.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,pci.device_id --format=csv` on the node.
  meanwhile: >-
    The GPUs are not partitioned as the entries say.
  cure: >-
    Add the GPUs' id to a filter, or give the node `mig: []` if it is to have no layout.
  prevention: >-
    List every variant of a model. The PCIe and SXM forms have different ids.
