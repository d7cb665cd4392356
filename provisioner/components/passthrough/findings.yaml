# model/explanations.py describes the fields. After a change, run `make generate`.

passthrough.virtual_machine:
  impact: down
  fix: by hand
  cause: >-
    A node that is to pass GPUs to virtual machines is a virtual machine itself.
  evidence: >-
    Run `systemd-detect-virt` on the node.
  meanwhile: >-
    Virtual machines that claim a GPU cannot be started there.
  cure: >-
    Put a bare-metal node in its place in the inventory, then run `provisioner apply --limit NODE
    --allow reboot`.
  prevention: >-
    Use only bare metal with `cluster.sandbox: kubevirt`.

passthrough.virtualisation:
  impact: down
  fix: by hand
  cause: >-
    The CPU's virtualisation is turned off.
  evidence: >-
    Run `lscpu | grep -i virtualization` and `ls /dev/kvm` on the node.
  meanwhile: >-
    No virtual machine can start on the node.
  cure: >-
    Turn on VT-x or AMD-V in the firmware's setup, then run `provisioner check --limit NODE`.
  prevention: >-
    Put that setting into the fleet's firmware profile, and check it after a firmware update.

passthrough.driver:
  impact: down
  fix: by hand
  cause: >-
    The loaded driver is too old for the DRA driver. The summary gives the first branch that works.
  evidence: >-
    Read `/proc/driver/nvidia/version` on the node.
  meanwhile: >-
    The DRA driver cannot hand out the node's GPUs.
  cure: >-
    Raise `driver.version` and run `provisioner cluster apply --allow restart`. An external driver
    has to be upgraded by its owner.
  prevention: >-
    Upgrade the driver before moving a cluster to DRA.

passthrough.runtime:
  impact: down
  fix: by hand
  cause: >-
    The container runtime cannot take CDI devices, and the tool cannot change that.
  evidence: >-
    Run `containerd --version`, and read `enable_cdi` in `containerd config dump`.
  meanwhile: >-
    Pods and virtual machines do not get the GPUs that they have claimed through DRA.
  cure: >-
    Use CRI-O, or containerd 1.7 or later with `enable_cdi = true`. Then run `provisioner check
    --limit NODE`.
  prevention: >-
    Use containerd 2, which has CDI on by default.

passthrough.dcgm:
  impact: down
  fix: restart
  cause: >-
    DCGM runs on a KubeVirt node, and holds the GPUs open.
  evidence: >-
    Run `systemctl status nvidia-dcgm` and `sudo fuser -v /dev/nvidia*` on the node.
  meanwhile: >-
    No GPU can be bound to vfio-pci, so virtual machines that claim one do not start.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`. If DCGM runs in a pod, keep that pod off
    the node instead.
  prevention: >-
    Leave DCGM and its exporter out of these nodes' images and DaemonSets.

passthrough.holders:
  impact: drift
  fix: none
  cause: >-
    Processes have a GPU open, which keeps it from being passed to a virtual machine. This is a
    warning.
  evidence: >-
    The summary names them, and so does `sudo fuser -v /dev/nvidia*`.
  meanwhile: >-
    A virtual machine that claims such a GPU waits until they let go of it.
  cure: >-
    None is needed if they are jobs. Stop a daemon that should not be there with `sudo systemctl
    disable --now UNIT`.
  prevention: >-
    Run no GPU monitors on nodes that host virtual machines.
