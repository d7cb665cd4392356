# model/explanations.py describes the fields. After a change, run `make generate`.

gpus.none:
  impact: down
  fix: stops
  traits: [gpu_service, explains_silent_gpus, unsuitable]
  cause: >-
    No NVIDIA GPU is on the PCI bus.
  evidence: >-
    `lspci -nn -d 10de:` lists no GPU on the node.
  meanwhile: >-
    No GPU job can run there, and `apply` changes nothing on the node.
  cure: >-
    Check that the node's `address` is right and that a virtual machine has its GPUs attached. For
    bare metal, power-cycle it (`ipmitool chassis power cycle`), then run `provisioner check --limit
    NODE`.
  prevention: >-
    Keep nodes without GPUs out of the inventory.

gpus.hung:
  impact: down
  fix: stops
  traits: [gpu_service, explains_silent_gpus, gpu_gone]
  cause: >-
    `nvidia-smi` did not finish in time, so a GPU or the driver is wedged.
  evidence: >-
    Run `journalctl -k -b | grep -e NVRM -e 'blocked for more'`, and look for processes in state D
    with `ps -eo pid,stat,comm`.
  meanwhile: >-
    Programs that open a GPU hang too, and pods may fail to terminate.
  cure: >-
    Save the kernel's log, drain the node and run `sudo systemctl reboot`. If the shutdown hangs,
    run `ipmitool chassis power cycle`.
  prevention: >-
    Keep `persistence` on, which spares every program the GPUs' slow start. Report a GPU that hangs
    repeatedly to the vendor.

gpus.count:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, gpu_gone]
  cause: >-
    The number of GPUs on the PCI bus is not `gpus.count`. Too few means a hardware fault, and too
    many a wrong inventory.
  evidence: >-
    Run `lspci -nn -d 10de:` on the node, and read the BMC's log with `ipmitool sel elist`.
  meanwhile: >-
    With too few, jobs that need the whole node fail or are never scheduled. With too many, jobs run
    as usual.
  cure: >-
    For too few, drain the node and run `ipmitool chassis power cycle`, and have the GPU reseated or
    replaced if it stays away. For too many, correct `gpus.count`.
  prevention: >-
    Set `gpus.count` for each group. Run `provisioner remediate` from a timer (`provisioner
    schedule`), so that it is seen early.

gpus.model:
  impact: drift
  fix: by hand
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    The GPUs are not the model that `gpus.model` names.
  evidence: >-
    Run `nvidia-smi --query-gpu=name --format=csv` on the node.
  meanwhile: >-
    Jobs run, but on other hardware than they were planned for.
  cure: >-
    Correct `gpus.model` or the node's group, then run `provisioner check --limit NODE`.
  prevention: >-
    Give each kind of node a group of its own.

gpus.cuda:
  impact: drift
  fix: by hand
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    The driver's CUDA version is below `gpus.min_cuda`, or could not be read.
  evidence: >-
    The first lines of `nvidia-smi` give the highest CUDA version that the driver supports.
  meanwhile: >-
    Programs built for a newer CUDA fail with `CUDA driver version is insufficient for CUDA runtime
    version`. Others run.
  cure: >-
    Raise `driver.version` to a branch that supports that CUDA, then run `provisioner apply --limit
    NODE --allow reboot`.
  prevention: >-
    Change `driver.version` and `gpus.min_cuda` together.

gpus.compute_capability:
  impact: drift
  fix: by hand
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    A GPU's compute capability is below `gpus.min_compute_capability`, or could not be read.
  evidence: >-
    Run `nvidia-smi --query-gpu=name,compute_cap --format=csv` on the node.
  meanwhile: >-
    Programs built only for newer GPUs fail with `no kernel image is available for execution on the
    device`. Others run.
  cure: >-
    No software raises it. Move the node to a group with a lower floor, then run `provisioner check
    --limit NODE`.
  prevention: >-
    Give each generation of GPU a group of its own.

gpus.peer_to_peer:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    Some pair of GPUs has no peer-to-peer path although `gpus.peer_to_peer` expects one, or the
    paths could not be read.
  evidence: >-
    Run `nvidia-smi topo -p2p r` and `nvidia-smi topo -m` on the node.
  meanwhile: >-
    Jobs on several GPUs copy through the host's memory, and run more slowly.
  cure: >-
    Check the links with `nvidia-smi nvlink --status`, and PCIe ACS in the firmware's setup. Turn
    `gpus.peer_to_peer` off for hardware that has no such paths.
  prevention: >-
    Run `provisioner check` after every change of firmware or hardware.

gpus.off_bus:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, gpu_gone]
  cause: >-
    A GPU has fallen off the PCI bus.
  evidence: >-
    `journalctl -k -b | grep NVRM` shows Xid 79, and `lspci -d 10de:` shows the GPU with `rev ff`.
  meanwhile: >-
    Jobs on that GPU have crashed, and new ones may fail on the node's other GPUs too.
  cure: >-
    Drain the node and run `ipmitool chassis power cycle`, since a warm reboot often does not bring
    the GPU back.
  prevention: >-
    If it happens again, have the GPU's power, cooling and seating checked, or the GPU replaced.

gpus.lost:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, gpu_gone]
  cause: >-
    A GPU is on the PCI bus, but does not answer or reports an error.
  evidence: >-
    Run `nvidia-smi`, `lspci -nnk -d 10de:` and `journalctl -k -b | grep NVRM` on the node.
  meanwhile: >-
    Jobs see fewer GPUs than the node has, or fail when they reach the faulty one.
  cure: >-
    If another driver has the GPU, remove what binds it. Then drain the node and run `sudo systemctl
    reboot`. If the GPU stays away, send the output of `sudo nvidia-bug-report.sh` to the vendor.
  prevention: >-
    Run `provisioner remediate` from a timer (`provisioner schedule`), so that it is seen early.

gpus.mixed:
  impact: drift
  fix: none
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    The node has several kinds of GPU. This is a warning.
  evidence: >-
    `nvidia-smi -L` lists them.
  meanwhile: >-
    Kubernetes advertises them all as `nvidia.com/gpu`, so a pod cannot choose which kind it gets.
  cure: >-
    None is needed. To even the node out, move its cards, then run `provisioner check --limit NODE`.
  prevention: >-
    Fit each node with one kind of GPU.

gpus.unverified:
  impact: drift
  fix: none
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    The host has no `nvidia-smi`, so only the GPUs' count and model are checked. This is a warning
    on nodes whose driver is the Operator's or a guest's.
  evidence: >-
    `provisioner validate --show NODE` shows the expectations under `gpus`.
  meanwhile: >-
    Jobs are not affected, but a GPU below the floors would go unnoticed.
  cure: >-
    None is needed. To check by hand, run `kubectl exec -n NAMESPACE DRIVER_POD -- nvidia-smi`.
  prevention: >-
    Set only `gpus.count` and `gpus.model` for such nodes.

gpus.bound:
  impact: down
  fix: reboot
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    A GPU that is for guests is bound to a driver on the host.
  evidence: >-
    `lspci -nnk -d 10de:` names the driver. Look for what binds it in `/etc/modprobe.d`,
    `/proc/cmdline` and `driverctl list-overrides`.
  meanwhile: >-
    No guest can be given that GPU.
  cure: >-
    For nvidia, nouveau or nova, run `provisioner apply --limit NODE --allow reboot`. For any other
    driver, remove what binds it and reboot the node.
  prevention: >-
    Build these nodes from an image with no GPU driver and no binding rules.

gpus.wedged:
  impact: down
  fix: reboot
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    A GPU that is for guests no longer answers, as happens after a guest's crash.
  evidence: >-
    `lspci -d 10de:` shows the GPU with `rev ff`.
  meanwhile: >-
    Guests that are given that GPU cannot use it.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Shut guests down in order rather than killing them.

gpus.missing:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus, gpu_gone]
  cause: >-
    The node has fewer GPUs on its bus than it has had before, or than its baseboard carries.
  evidence: >-
    Run `lspci -d 10de:` on the node, and read the BMC's event log.
  meanwhile: >-
    The other GPUs work, but jobs that need the whole node fail or are never scheduled.
  cure: >-
    Power-cycle the node, and have the hardware checked if the GPU stays away. If it was taken out
    on purpose, set `gpus.count` and run `provisioner apply --limit NODE`, which records the new
    number.
  prevention: >-
    Set `gpus.count`, so that a GPU is missed even on a node that never had it.

gpus.prohibited:
  impact: down
  fix: by hand
  traits: [gpu_service, explains_silent_gpus]
  cause: >-
    A GPU is in the compute mode Prohibited.
  evidence: >-
    Run `nvidia-smi --query-gpu=index,compute_mode --format=csv` on the node.
  meanwhile: >-
    `nvidia-smi` lists the GPU, but CUDA says that it is busy or unavailable.
  cure: >-
    Run `sudo nvidia-smi -i INDEX -c DEFAULT` on the node.
  prevention: >-
    Find the job epilogue or boot script that sets the mode.

mig.no_instances:
  impact: down
  fix: by hand
  traits: [gpu_service, mended_by_mig_manager]
  cause: >-
    A GPU is in MIG mode, and has no instances. On an A100 the mode survives a reboot, and the
    instances do not.
  evidence: >-
    `nvidia-smi -L` shows no MIG line below that GPU.
  meanwhile: >-
    `nvidia-smi` lists the GPU, but CUDA finds no device.
  cure: >-
    Create instances with `sudo nvidia-smi mig -i INDEX -cgi PROFILE -C`, or turn the mode off with
    `sudo nvidia-smi -i INDEX -mig 0`. With `kubernetes.mig_layout`, run `provisioner cluster check`
    to see why mig-manager has not.
  prevention: >-
    Have the instances made at every boot, by `kubernetes.mig_layout` or by mig-parted's service.
