# What `schema` and docs/settings.md say. After a change, run `make generate`.
- names: [address]
  values: the node's name
  meaning: Host name or IP address
- names: [os]
  values: '`ubuntu-24.04`, `debian-12`, `rhel-9`, `rocky-9.6`, …'
  meaning: An expectation, which `cluster render` and `mirror-list` use. A node that runs something else
    is not touched
- names: [ssh.user, ssh.port, ssh.key_file]
  values: ''
  meaning: 'What is not set comes from `~/.ssh/config` and the agent. Set `user: root` on a node without
    sudo'
- names: [ssh.bastion]
  values: '`[user@]host[:port]`'
  meaning: A jump host, reached with the same key and known hosts
- names: [ssh.known_hosts_file]
  values: path
  meaning: Replaces `~/.ssh/known_hosts`. Host keys are always checked
- names: [ssh.become_password]
  values: secret
  meaning: For sudo
- names: [execution_node.ssh]
  values: '`[user@]host[:port]`'
  meaning: Run Ansible [on this machine](sites.md), reached over SSH
- names: [execution_node.receptor, execution_node.socket, execution_node.work_type]
  values: name; path; `ansible-runner`
  meaning: Or on this Receptor node, through the local daemon's control socket
- names: [gpus.count]
  values: number
  meaning: GPUs on the PCI bus
- names: [gpus.model]
  values: text
  meaning: 'Matches whole words: `A10` is not `A100`'
- names: [gpus.min_cuda]
  values: '`"13.0"`'
  meaning: The lowest CUDA version that the driver must support
- names: [gpus.min_compute_capability]
  values: '`"8.0"`'
  meaning: For every GPU
- names: [gpus.peer_to_peer]
  values: '`false`, `true`'
  meaning: Require a path between each pair of GPUs that are not in MIG mode
- names: [driver.owner]
  values: '`host`, `operator`, `guest`, `external`'
  meaning: We install the driver; the GPU Operator's container brings it; it runs [in a guest](passthrough.md#edera),
    and the host has none; or it is someone else's, and only verified
- names: [driver.version]
  values: required for `host`
  meaning: A branch (`"580"`) or a full version. Any installed version of a branch satisfies it, and new
    nodes get the newest
- names: [driver.source]
  values: '`auto`, `distro`, `nvidia`'
  meaning: Where to install from. `auto` prefers the distribution. It is not checked on a driver that
    is already right
- names: [driver.flavor]
  values: '`auto`, `open`, `proprietary`'
  meaning: The kernel modules' flavour
- names: [driver.modules]
  values: '`auto`, `prebuilt`, `dkms`'
  meaning: Prebuilt modules exist for Ubuntu and RHEL
- names: [persistence]
  values: '`true`, `false`'
  meaning: Persistence mode. `false` turns it off. For a driver that is not ours, the default is to leave
    it alone
- names: [toolkit.owner]
  values: '`host`, `operator`, `none`'
  meaning: With any but `host`, the toolkit and the runtime are left alone. The default for an Operator
    driver is `operator`
- names: [toolkit.version]
  values: '`"1.20.1"`'
  meaning: Without it, the installed version stays
- names: [toolkit.refuse_env_requests]
  values: unset, `true`, `false`
  meaning: Whether unprivileged containers are denied GPUs named in `NVIDIA_VISIBLE_DEVICES`. Unset leaves
    it alone
- names: [runtime.kind]
  values: '`auto`, `containerd`, `k0s`, `k3s`, `rke2`, `docker`, `crio`, `none`'
  meaning: Never installed. A named kind that is not running waits, and the rest converges. One that the
    kubelet does not use is refused
- names: [runtime.default]
  values: unset, `true`, `false`
  meaning: Whether `nvidia` is the default runtime. Unset leaves it alone
- names: [managed]
  values: '`true`, `false`'
  meaning: '`false` is a node of [the cluster](cluster.md) that is never reached over SSH'
- names: [kubernetes.node_name]
  values: the node's name
  meaning: Its Node object
- names: [kubernetes.exclude]
  values: '`false`, `true`'
  meaning: Keep the Operator and the VRAM plugin off it
- names: [kubernetes.remove_taints]
  values: '`false`, `true`'
  meaning: Remove NoSchedule and NoExecute taints, other than Kubernetes' own
- names: [kubernetes.mig_layout]
  values: name
  meaning: One of `cluster.mig_layouts`, or of the Operator's stock layouts
- names: [runtime.kubelet_root]
  values: '`/var/lib/kubelet`, or k0s''s own'
  meaning: Passed to the Operator, and checked against the kubelet. It is never changed
- names: [pin]
  values: '`true`, `false`'
  meaning: Hold driver, modules, toolkit and kernel. `false` releases our holds, and is the default for
    a driver that is not ours
- names: [kernel.upgrade]
  values: '`if-needed`, `never`, `full`'
  meaning: '`if-needed` moves to a newer kernel only to get a module. `full` upgrades the whole system
    along with a new driver version'
- names: [kernel.args]
  values: list
  meaning: '[Kernel arguments](passthrough.md#kernel-arguments) to add. One that leaves the list is removed,
    if we added it'
- names: [kernel.iommu]
  values: unset, `true`, `false`
  meaning: '`true` requires IOMMU groups. `false` removes the arguments that we added for them. Unset
    leaves it alone'
- names: [secure_boot.mok_password]
  values: secret
  meaning: The one-time password of a [key enrollment](secure-boot.md). Setting it lets `apply` stage
    one
- names: [secure_boot.signing.certificate, secure_boot.signing.key]
  values: path, secret
  meaning: 'A [fleet key](secure-boot.md#a-fleet-key): its certificate, and its private key in PEM form'
- names: [secure_boot.console.ipmi.address, secure_boot.console.ipmi.user, secure_boot.console.ipmi.password]
  values: text, text, secret
  meaning: The node's BMC, for [enrollment with nobody at the console](secure-boot.md#with-a-console)
- names: [secure_boot.console.ipmi.port, secure_boot.console.ipmi.cipher_suite]
  values: '`623`; unset'
  meaning: ipmitool's `-p` and `-C`
- names: [secure_boot.console.command]
  values: '`[ARGV]`'
  meaning: 'In place of IPMI: any command that attaches to the serial console'
- names: [fabric_manager.enabled]
  values: '`auto`, `true`, `false`'
  meaning: '[Fabric Manager](fabric-manager.md), wherever there are NVSwitches. `true` also expects them.
    `false` leaves it alone'
- names: [fabric_manager.mode, fabric_manager.socket]
  values: '`full`, `partitioned`; `/run/nvidia-fabricmanager/socket`'
  meaning: The fabric's mode, and where partitions are requested
- names: [fabric_manager.reset_gpus]
  values: '`false`, `true`'
  meaning: Reset idle GPUs when the mode changes, or the fabric does not come up
- names: [reboot_timeout]
  values: '`30m`'
  meaning: In `h`, `m` and `s`
- names: [repositories.distro.url]
  values: URL
  meaning: A mirror of Ubuntu's or Debian's archive, added beside the node's own sources
- names: [repositories.cuda.url]
  values: URL
  meaning: Replaces `https://developer.download.nvidia.com/compute/cuda/repos`
- names: [repositories.toolkit.url]
  values: URL
  meaning: Replaces `https://nvidia.github.io/libnvidia-container`
- names: [repositories.epel.url]
  values: URL
  meaning: Replaces `https://dl.fedoraproject.org/pub/epel`
- names: [repositories.rocky_vault.url]
  values: URL
  meaning: Replaces `https://dl.rockylinux.org/vault/rocky`
- names: [repositories.distro.key, repositories.epel.key, repositories.rocky_vault.key, repositories.cuda.key,
    repositories.toolkit.key]
  values: path or https URL
  meaning: The signing key. By default, the distribution's keyring, or the vendor's key file under the
    repository's URL, which must then be https
- names: [ca_file]
  values: path
  meaning: Extra certificate authorities, in PEM form
- names: [proxy.url, proxy.no_proxy, proxy.username]
  values: ''
  meaning: '`no_proxy` is a list of host names and domain suffixes'
- names: [proxy.password]
  values: secret
  meaning: ''
- names: [rhel.org, rhel.activation_key]
  values: text, secret
  meaning: '[Register](red-hat.md#registering-rhel) a RHEL node. Other systems ignore `rhel`'
- names: [rhel.username, rhel.password]
  values: text, secret
  meaning: The same, with a login
- names: [rhel.release]
  values: '`"9.6"`'
  meaning: Lock the subscription to a minor release
- names: [rocky.vault]
  values: '`auto`, `true`, `false`'
  meaning: Add [the vault](red-hat.md#rockys-vault) of the node's minor release
- names: [rollout.allow]
  values: '`safe`'
  meaning: 'What `apply --yes` may do without `--allow`: `safe`, `restart` or `reboot`'
- names: [rollout.max_unavailable]
  values: '`1`'
  meaning: 'Nodes that may be disrupted at once: a count, or a percentage of the whole inventory, rounded
    down to no less than 1'
- names: [rollout.max_failures]
  values: '`0`'
  meaning: No new node is disrupted once more than this many have failed after a disruption
- names: [rollout.window.days, rollout.window.from, rollout.window.to, rollout.window.timezone]
  values: every day; `"00:00"`; `"00:00"`; `UTC`
  meaning: When a node may begin a disruption, by the wall clock. A window that passes midnight belongs
    to its first day
- names: [rollout.drain.timeout, rollout.drain.delete_emptydir, rollout.drain.force]
  values: '`10m`; `false`; `false`'
  meaning: How long a drain may take; whether it may evict pods with local data, and pods with no controller
- names: [rollout.hooks.before, rollout.hooks.after, rollout.hooks.timeout]
  values: '`[ARGV]`; `[ARGV]`; `1h`'
  meaning: '[Commands](upgrades.md#hooks) around each node''s disruption'
- names: [drift.repair]
  values: '`report`, `safe`, `restart`, `reboot`'
  meaning: What [`remediate`](drift.md) may do
- names: [drift.max_nodes]
  values: '`5`'
  meaning: Nodes that one run may disrupt
- names: [drift.prometheus_file]
  values: path
  meaning: Metrics, written after each run
- names: [drift.webhook]
  values: secret
  meaning: A Slack-compatible URL, told of each change
- names: [cluster.platform]
  values: '`kubernetes`, `mke`, `openshift`'
  meaning: On OpenShift, only the ClusterPolicy of an installed Operator is managed
- names: [cluster.kubeconfig, cluster.context]
  values: kubectl's own
  meaning: ''
- names: [cluster.version]
  values: '`"1.34.9"`'
  meaning: For offline rules and rendering. Another minor version on the live cluster stops the run
- names: [cluster.timeout]
  values: '`10m`'
  meaning: For Helm, the Operator, a MIG change or a test pod
- names: [cluster.allocation]
  values: '`device-plugin`, `dra`'
  meaning: '`kubevirt` implies `dra`'
- names: [cluster.compute_domains]
  values: unset, `true`, `false`
  meaning: DRA's ComputeDomains
- names: [cluster.sandbox]
  values: '`none`, `kubevirt`, `edera`'
  meaning: See also [the hosts](passthrough.md)
- names: [cluster.operator.version]
  values: '`v26.7.0`'
  meaning: The chart's. Required, unless the cluster is only there to be drained
- names: [cluster.operator.chart]
  values: path, URL, `repo/name`
  meaning: 'Default: NVIDIA''s repository'
- names: [cluster.operator.release, cluster.operator.namespace]
  values: the installed one; `gpu-operator`
  meaning: The namespace on OpenShift is `nvidia-gpu-operator`
- names: [cluster.operator.cdi]
  values: '`true`, except on MKE'
  meaning: ''
- names: [cluster.operator.registry, cluster.operator.pull_secrets]
  values: host; list
  meaning: A mirror in which each image keeps its path, and existing Secrets for it
- names: [cluster.operator.values]
  values: mapping
  meaning: More Helm values; on OpenShift, more of the policy's spec. One that contradicts the inventory
    is an error. They are written to `values.yaml`, so keep secrets out
- names: [cluster.mig_layouts]
  values: 'name: entries'
  meaning: In mig-parted's format. They replace the stock layouts
- names: [cluster.kubevirt.version, cluster.kubevirt.claims]
  values: '`v1.9.0`; name: `{gpus, partitioned, namespace}`'
  meaning: KubeVirt's gates follow its version. Each claim becomes a ResourceClaimTemplate
- names: [cluster.vram_plugin.version, cluster.vram_plugin.gpu_indices, cluster.vram_plugin.chart, cluster.vram_plugin.values]
  values: ''
  meaning: Kamiwaza's VRAM plugin, and the GPUs that it shares
- names: [cluster.mke.url, cluster.mke.username, cluster.mke.password, cluster.mke.ca_file]
  values: ''
  meaning: MKE 3's API. Without `url`, merge `mke.toml` yourself
- names: [cluster.mke.version]
  values: '`"3.9.7"`'
  meaning: A combination that Mirantis has not validated is a warning
- names: [cluster.smoke.registry, cluster.smoke.namespace]
  values: ; `default`
  meaning: For the test pods. If Pod Security refuses one, it gets a namespace of its own
