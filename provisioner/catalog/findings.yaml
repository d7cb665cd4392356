# What `explain` and docs/findings.md say. After a change, run `make docs`.
evidence:
  system: '`cat /etc/os-release; uname -m` on the node'
  facts: The folder given to `--facts`
  lock: '`/var/lib/provisioner/lock.json` on the node, and `provisioner history`'
  gpus: '`lspci -nnk -d 10de:`, `nvidia-smi` and `dmesg` on the node'
  fabric_manager: '`systemctl status nvidia-fabricmanager` and the Fabric block of `nvidia-smi -q` on
    the node'
  subscription: '`subscription-manager identity` and `/etc/yum.repos.d/redhat.repo` on the node'
  repositories: The `provisioner-*` files in `/etc/apt/sources.list.d` or `/etc/yum.repos.d`
  kernel: '`ls /boot`, `/proc/cmdline`, `/etc/modprobe.d` and the boot loader''s default entry'
  iommu: '`ls /sys/kernel/iommu_groups /sys/firmware/acpi/tables` on the node'
  packages: '`provisioner plan`, and `/var/log/provisioner/packages.log` on the node'
  driver: '`/proc/driver/nvidia/version`, `modinfo -k KERNEL nvidia` and `ldconfig -p` on the node'
  secure_boot: '`mokutil --list-new`, `mokutil --test-key` and `modinfo -F signer nvidia` on the node'
  persistence: '`nvidia-smi --query-gpu=persistence_mode --format=csv` and `systemctl cat nvidia-persistenced`'
  toolkit: '`nvidia-ctk --version`, `/etc/nvidia-container-runtime/config.toml` and the CDI specs on the
    node'
  runtime: The runtime's files, such as `containerd config dump`, and `crictl info` on the node
  passthrough: '`lscpu`, `fuser -v /dev/nvidia*` and `systemctl status nvidia-dcgm` on the node'
  pins: '`apt-mark showhold` or `dnf versionlock list` on the node'
  rollout: '`provisioner history`, and the run''s options'
  drift: '`provisioner history`'
  cluster: '`helm list -A`, and `kubectl get clusterpolicy,gpucluster,pods` in the Operator''s namespace'
  mke: MKE's configuration file and grants
  node: '`kubectl describe node`'
findings:
- ids: [system.unsupported]
  cause: The OS or architecture is not supported
  cure: Stops
- ids: [system.os]
  cause: The node runs another OS than `os` says
  cure: Stops
- ids: [facts.incomplete]
  cause: Saved facts lack an answer that the inventory needs
  cure: Save them again
- ids: [lock.held]
  cause: Another run holds the node
  cure: Wait
- ids: [gpus.none]
  cause: No NVIDIA GPU is on the PCI bus
  cure: Stops
- ids: [gpus.hung]
  cause: '`nvidia-smi` did not finish'
  cure: Stops; read the kernel log
- ids: [gpus.count, gpus.model, gpus.cuda, gpus.compute_capability, gpus.peer_to_peer]
  cause: An expectation under `gpus` is not met
  cure: Check the hardware or the inventory
- ids: [gpus.off_bus]
  cause: A GPU has fallen off the bus
  cure: Power-cycle the node
- ids: [gpus.lost]
  cause: A GPU is on the bus, but does not answer, or reports an error
  cure: Read the kernel log
- ids: [gpus.mixed]
  cause: 'Warning: several kinds of GPU'
  cure: ''
- ids: [gpus.unverified]
  cause: 'Warning: an Operator node has no `nvidia-smi` to check the floors with'
  cure: ''
- ids: [gpus.bound]
  cause: A GPU that is for guests is bound to a driver on the host
  cure: '`reboot`, or remove what binds it'
- ids: [gpus.wedged]
  cause: A GPU that is for guests no longer answers
  cure: '`reboot`'
- ids: [fabric_manager.missing]
  cause: The node has NVSwitches, and lacks Fabric Manager or what it needs
  cure: '`safe`'
- ids: [fabric_manager.version]
  cause: Its version is not the driver's
  cure: '`restart`'
- ids: [fabric_manager.unavailable]
  cause: No source has it at the driver's version
  cure: Stops
- ids: [fabric_manager.stopped]
  cause: It is not running
  cure: '`safe` on idle GPUs'
- ids: [fabric_manager.mode, fabric_manager.socket]
  cause: It has the wrong mode, or does not listen
  cure: '`restart`'
- ids: [fabric_manager.next_boot]
  cause: It would not start at the next boot
  cure: '`safe`'
- ids: [fabric_manager.unhealthy]
  cause: A GPU is not in the fabric
  cure: '`restart`, with `reset_gpus`'
- ids: [fabric_manager.no_switch]
  cause: The inventory expects NVSwitches, and there are none
  cure: Check the hardware or the inventory
- ids: [subscription.unregistered]
  cause: A RHEL node is not registered
  cure: '`safe`, given credentials'
- ids: [subscription.repos_off, subscription.empty_repo_file, subscription.release]
  cause: Red Hat's repositories are off or missing, or the release lock differs
  cure: '`safe`'
- ids: [subscription.conflict]
  cause: The node belongs to another organisation
  cure: Stops
- ids: [subscription.unverified, subscription.unavailable]
  cause: Red Hat does not confirm the registration, or subscription-manager is absent
  cure: Stops
- ids: [repositories.missing, repositories.changed]
  cause: A source or its key is absent or differs
  cure: '`safe`'
- ids: [repositories.unreachable]
  cause: A repository does not answer, or its signature is bad
  cure: Stops, if a package is needed from it
- ids: [kernel.nouveau_allowed, kernel.nouveau_in_initramfs]
  cause: nouveau can load at boot
  cure: '`safe`'
- ids: [kernel.nouveau_loaded]
  cause: nouveau holds a GPU
  cure: '`reboot`'
- ids: [kernel.outdated]
  cause: The node moves to a newer kernel
  cure: With the driver
- ids: [kernel.unsupported]
  cause: No module or headers can be had for the kernel
  cure: Stops
- ids: [kernel.headers_gone]
  cause: The driver container has headers for the next kernel, but not for the running one
  cure: '`reboot`'
- ids: [kernel.headers_unknown]
  cause: The repository with the headers did not answer
  cure: Stops
- ids: [kernel.arguments]
  cause: The next boot lacks a wanted argument, or has one of ours that is not wanted
  cure: '`safe`'
- ids: [kernel.arguments_pending]
  cause: The running kernel has other arguments than the next
  cure: '`reboot`'
- ids: [kernel.boot_loader]
  cause: Arguments are wanted, and the node has neither GRUB nor grubby
  cure: Set them by hand
- ids: [iommu.off]
  cause: The kernel does not use the IOMMU
  cure: With the arguments
- ids: [iommu.firmware]
  cause: The firmware offers no IOMMU
  cure: Turn it on there
- ids: [packages.interrupted]
  cause: Packages of the stack are half installed
  cure: '`safe`'
- ids: [packages.unsolvable]
  cause: The package manager cannot solve the transaction
  cure: Stops
- ids: [packages.held]
  cause: Someone else's hold is in the way
  cure: Stops; release it
- ids: [packages.removes]
  cause: The transaction would remove other software, or Fabric Manager
  cure: Stops
- ids: [packages.damaged]
  cause: Packages are installed, but their files are gone
  cure: Stops; reinstall them
- ids: [packages.no_rollback]
  cause: 'Warning: no repository has the version that is being replaced'
  cure: Mirror the old version, or pass `--no-rollback`
- ids: [driver.missing, driver.incomplete]
  cause: The driver, or one of its tools, is not installed
  cure: '`safe`'
- ids: [driver.version, driver.flavor, driver.modules]
  cause: The installed driver differs from the inventory
  cure: '`reboot`'
- ids: [driver.module_missing]
  cause: The next kernel has no module of the driver's version
  cure: '`safe`'
- ids: [driver.next_boot]
  cause: The same, on a node that works now
  cure: '`safe`, or `reboot` if it takes a newer driver'
- ids: [driver.not_loaded]
  cause: The module is there, but not loaded
  cure: '`reboot`'
- ids: [driver.mismatch]
  cause: The loaded module is not the installed one
  cure: '`reboot`'
- ids: [driver.unresponsive]
  cause: The module is loaded, and no GPU answers
  cure: Read the kernel log
- ids: [driver.on_host]
  cause: The driver is for the Operator or guests, and the host has one
  cure: '`reboot`, if it is loaded'
- ids: [driver.still_loaded]
  cause: That driver was removed, but is still in memory
  cure: '`reboot`'
- ids: [driver.not_ours]
  cause: A transaction would touch an external driver
  cure: Stops
- ids: [driver.runfile]
  cause: The driver did not come from packages
  cure: Stops; `nvidia-uninstall`
- ids: [driver.unavailable]
  cause: No source has the wanted driver
  cure: Stops
- ids: [driver.other_branch, driver.versions_differ]
  cause: Something else would be installed than was asked
  cure: Stops
- ids: [driver.unsupported_gpu]
  cause: The branch or flavour cannot run these GPUs
  cure: Stops
- ids: [driver.untrusted_module]
  cause: '[Secure Boot](secure-boot.md) would refuse the module'
  cure: Signed modules, or an enrollment
- ids: [secure_boot.tools, secure_boot.no_key]
  cause: mokutil, openssl or DKMS's key is missing
  cure: '`safe`'
- ids: [secure_boot.fleet_key, secure_boot.wrong_signer]
  cause: DKMS does not use the fleet's key, or the module is not signed with DKMS's
  cure: '`safe`'
- ids: [secure_boot.not_enrolled]
  cause: The firmware does not trust the key
  cure: '`reboot` with a console; `safe` to stage it'
- ids: [secure_boot.pending]
  cause: The key is staged
  cure: Confirm it at the console
- ids: [secure_boot.foreign_request]
  cause: A pending request keeps the node from being rebooted
  cure: Confirm or revoke it
- ids: [secure_boot.blocked]
  cause: The firmware forbids the key
  cure: Use another
- ids: [secure_boot.next_build]
  cause: 'Warning: the module loads, but DKMS''s next would not'
  cure: ''
- ids: [persistence.off, persistence.on]
  cause: The GPUs are in the wrong mode
  cure: '`restart`'
- ids: [persistence.next_boot]
  cause: The mode is on, and our drop-in for the next start is gone
  cure: '`safe`'
- ids: [persistence.not_durable]
  cause: 'Warning: the mode is on, but not through the daemon'
  cure: ''
- ids: [toolkit.missing]
  cause: A toolkit package is not installed
  cure: '`safe`'
- ids: [toolkit.version, toolkit.mixed]
  cause: The toolkit has the wrong version, or several
  cure: '`restart`'
- ids: [toolkit.unavailable]
  cause: No source has the wanted toolkit
  cure: Stops
- ids: [toolkit.env_accepted]
  cause: Requests by environment are accepted
  cure: '`restart`'
- ids: [toolkit.env_refused, toolkit.mounts_refused]
  cause: Requests are refused that should be accepted
  cure: '`safe`'
- ids: [toolkit.low_level_runtime]
  cause: The toolkit cannot find CRI-O's own crun or runc
  cure: '`safe`'
- ids: [toolkit.config_invalid]
  cause: The toolkit's file is not valid TOML
  cure: Mend it
- ids: [toolkit.cdi_spec]
  cause: A CDI spec is of another driver, or a KubeVirt node has none
  cure: '`safe`'
- ids: [toolkit.rdma_exposed]
  cause: 'Warning: refusal does not cover the node''s RDMA devices'
  cure: ''
- ids: [runtime.missing, runtime.options, runtime.default]
  cause: The `nvidia` runtime is absent or differs from runc, or the default is wrong
  cure: '`restart`'
- ids: [runtime.restart_needed]
  cause: The daemon has not read its configuration
  cure: '`restart`'
- ids: [runtime.absent]
  cause: The named kind is not running
  cure: Start it
- ids: [runtime.stopped, runtime.unresponsive]
  cause: The runtime, or its CRI plugin, is down
  cure: Read its journal
- ids: [runtime.conflict]
  cause: The kubelet uses another runtime than the inventory names
  cure: Stops; correct `runtime.kind`
- ids: [runtime.config_invalid]
  cause: The runtime would not survive a restart
  cure: Mend the file
- ids: [runtime.config_outdated]
  cause: containerd 2 has a version 1 file
  cure: '`containerd config migrate`'
- ids: [runtime.cri_disabled]
  cause: 'The CRI plugin is off; a warning under `kind: auto`'
  cure: Take it out of `disabled_plugins`
- ids: [runtime.unmanaged]
  cause: A hand-written k0s file, or a unit's flag, overrides what we would write
  cure: Change it there
- ids: [runtime.none, runtime.unsupported]
  cause: 'Warning: no runtime that the tool can configure'
  cure: ''
- ids: [runtime.nvidia_is_default]
  cause: 'Warning: `nvidia` is the default, and the inventory does not say so'
  cure: ''
- ids: [runtime.k0s_upgrade]
  cause: 'Warning: the drop-in would block an upgrade to k0s 1.36'
  cure: ''
- ids: [runtime.kubelet_root]
  cause: The kubelet's root is not the one that the Operator is told
  cure: Set `runtime.kubelet_root`
- ids: [runtime.cdi]
  cause: A KubeVirt node's containerd has CDI off
  cure: '`restart`'
- ids: [passthrough.virtual_machine, passthrough.virtualisation]
  cause: The node is a VM, or cannot run any
  cure: Use bare metal; turn it on in the firmware
- ids: [passthrough.driver, passthrough.runtime]
  cause: The driver is too old for DRA, or the runtime has no CDI
  cure: Upgrade or configure it
- ids: [passthrough.dcgm]
  cause: DCGM runs on a KubeVirt node
  cure: '`restart`'
- ids: [passthrough.holders]
  cause: 'Warning: these processes keep a GPU from being passed through'
  cure: ''
- ids: [pins.missing, pins.unwanted]
  cause: A package of the stack is not held, or one of our holds is no longer wanted
  cure: '`safe`'
- ids: [pins.plugin]
  cause: dnf's versionlock plugin is absent, or turned off
  cure: '`safe`, if absent'
- ids: [rollout.permission]
  cause: A change is above the granted level, or the plan was declined
  cure: '`--allow`'
- ids: [rollout.busy]
  cause: The GPUs are in use
  cure: Wait, or `--ignore-busy`
- ids: [rollout.controller]
  cause: The node runs the tool, and needs a reboot
  cure: Reboot it yourself
- ids: [rollout.halted]
  cause: Other nodes failed or used up the budget
  cure: Mend those first
- ids: [rollout.window]
  cause: A disruption waits for `rollout.window`
  cure: Wait
- ids: [rollout.drain]
  cause: The node could not be drained, and was left as it is
  cure: Free the named pod, or see `rollout.drain`
- ids: [rollout.unfinished]
  cause: A run took the node out of service, and did not return it
  cure: Run `apply`
- ids: [rollout.paused]
  cause: Someone has paused the node; a warning if nothing is due
  cure: Run `resume`
- ids: [drift.needs_apply]
  cause: The repair would provision, change a version, or touch a rollout
  cure: Run `apply`
- ids: [drift.recurring]
  cause: Something keeps undoing a repair
  cure: Find it, then run `apply`
- ids: [cluster.object, cluster.release]
  cause: A manifest or a Helm release is absent or differs
  cure: '`safe` to create, `restart` to change the Operator'
- ids: [cluster.release_busy, cluster.other_release]
  cause: Helm is at work on the release, or it is installed under another name
  cure: Stops
- ids: [cluster.chart_version]
  cause: 'Warning: a local chart is not of the stated version'
  cure: ''
- ids: [cluster.version]
  cause: The cluster is not the expected version, or is too old for DRA
  cure: Stops
- ids: [cluster.no_operator, cluster.no_dra]
  cause: OpenShift lacks the Operator, or the cluster or its CRD lacks DRA
  cure: Stops
- ids: [cluster.policy_conflict]
  cause: The policy is of the other kind, or would combine DRA with what excludes it
  cure: Stops
- ids: [cluster.driver_image]
  cause: The registry lacks the driver's image for an OS
  cure: Stops; change `driver.version`
- ids: [cluster.mixed_os]
  cause: One ClusterPolicy would serve several systems
  cure: Give each node its `os`
- ids: [cluster.pull_secret, cluster.runtime_class, cluster.kubevirt]
  cause: Something that others install is absent or wrong
  cure: Install or mend it
- ids: [cluster.environment, cluster.plugin_strategy]
  cause: GPUs still reach pods by environment
  cure: Follow [the order](cluster.md#refusing-requests-by-environment)
- ids: [cluster.policy, cluster.pod]
  cause: The policy or one of the Operator's pods is not ready
  cure: The summary gives the cause, if it is a known one
- ids: [cluster.policy_edited]
  cause: The policy was changed past Helm
  cure: Change it back
- ids: [cluster.device_class, cluster.role_binding]
  cause: The Operator has not made a DeviceClass, or one of OpenShift's bindings
  cure: Read its log
- ids: [cluster.workload]
  cause: 'Warning: a GPU pod waits, for a known cause'
  cure: ''
- ids: [mke.config, mke.grant]
  cause: MKE does not allow the Operator's pods
  cure: '`safe`, or `restart` if its own device plugin serves pods'
- ids: [mke.widens, mke.unmanaged]
  cause: 'Warning: other accounts gain privileges too, or MKE''s API is not given'
  cure: ''
- ids: [node.absent, node.not_ready]
  cause: The node has not joined, or is not Ready
  cure: Join it, or set `kubernetes.node_name`
- ids: [node.labels]
  cause: Its labels do not exclude it, include it or select its driver
  cure: '`restart`, if it serves GPUs'
- ids: [node.taints]
  cause: It has taints; a warning without `remove_taints`
  cure: '`safe`'
- ids: [node.mig]
  cause: Its MIG layout is wrong, failed or unfinished
  cure: '`restart`'
- ids: [node.runtime_handler]
  cause: Its runtime reports no `nvidia` handler
  cure: '`apply`'
- ids: [node.orchestrator]
  cause: MKE runs only Swarm on it
  cure: Change its orchestrator
- ids: [node.gpus, node.vram, node.resource_slice, node.partitions]
  cause: It advertises the wrong GPUs, shares, DRA devices or partitions
  cure: Read the plugin's log
- ids: [node.smoke]
  cause: A test pod failed, or did not run
  cure: ''
