# model/explanations.py describes the fields. After a change, run `make generate`.

runtime.missing:
  impact: down
  fix: restart
  traits: [gpu_service, container_runtime]
  cause: >-
    The container runtime has no working `nvidia` handler. Often another tool has rewritten its
    configuration.
  evidence: >-
    Run `sudo crictl info` or `docker info`, and `containerd config dump`, on the node.
  meanwhile: >-
    Pods of the `nvidia` runtime class fail with `no runtime for "nvidia" is configured`, and Docker
    reports an unknown runtime.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    If another tool, such as Kubespray, writes that file, declare the `nvidia` runtime there too.

runtime.options:
  impact: at_risk
  fix: restart
  traits: [gpu_service, container_runtime]
  cause: >-
    The `nvidia` handler's options differ from runc's, most often in `SystemdCgroup`.
  evidence: >-
    Compare the two runtimes' `options` in `containerd config dump`.
  meanwhile: >-
    GPU pods may restart again and again, because they use another cgroup driver than the kubelet.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Change the options of runc and `nvidia` together.

runtime.default:
  impact: drift
  fix: restart
  traits: [gpu_service, container_runtime]
  cause: >-
    The default runtime is not what `runtime.default` asks for.
  evidence: >-
    Read the default runtime in `sudo crictl info` or `docker info`.
  meanwhile: >-
    Without `nvidia` as the default, pods that name no runtime class get no GPU. With it, every
    container goes through the toolkit.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`. If `nvidia` is the only runtime, add runc
    to the configuration first.
  prevention: >-
    Set the default in one place: the inventory, or the tool that owns the runtime's file.

runtime.restart_needed:
  impact: at_risk
  fix: restart
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime's daemon runs with another configuration than its files have.
  evidence: >-
    Compare `sudo crictl info` or `docker info` with the runtime's files.
  meanwhile: >-
    Containers get the old configuration. If that has no `nvidia` handler, those that ask for it do
    not start.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Restart the daemon after `nvidia-ctk runtime configure`, or leave both to `apply`.

runtime.absent:
  impact: down
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime that `runtime.kind` names is not running.
  evidence: >-
    Run `systemctl status containerd docker crio` on the node, or the same for the unit of k0s, k3s
    or RKE2.
  meanwhile: >-
    No container of that runtime runs on the node.
  cure: >-
    Install the runtime and start it with `sudo systemctl enable --now UNIT`, then run `provisioner
    apply --limit NODE --allow restart`.
  prevention: >-
    Install the runtime before provisioning, or leave `runtime.kind` at `auto`.

runtime.stopped:
  impact: down
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    A container runtime that is enabled, or that the kubelet uses, is not running.
  evidence: >-
    Run `systemctl status UNIT` and `journalctl -u UNIT -b` on the node.
  meanwhile: >-
    No new container starts, and Kubernetes marks the node NotReady.
  cure: >-
    Remove the cause that the journal gives, then run `sudo systemctl start UNIT`.
  prevention: >-
    Validate a runtime's configuration before restarting it, as `apply` does.

runtime.unresponsive:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime is running, but it or its CRI plugin does not answer, so its handlers are unknown.
  evidence: >-
    Run `sudo crictl info` or `docker info`, and look for `failed to load plugin` in `journalctl -u
    UNIT -b`.
  meanwhile: >-
    If the kubelet gets no answer either, no pod starts and the node turns NotReady.
  cure: >-
    Remove the cause that the journal gives, then run `sudo systemctl restart UNIT`.
  prevention: >-
    Check `sudo crictl info` after every change to the runtime's configuration.

runtime.conflict:
  impact: drift
  fix: stops
  traits: [gpu_service, container_runtime]
  cause: >-
    The kubelet uses another runtime than `runtime.kind` names.
  evidence: >-
    Read the kubelet's `--container-runtime-endpoint`, or run `kubectl get node NODE -o wide`.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `runtime.kind` to the runtime that the summary names, then run `provisioner apply --limit
    NODE --allow restart`.
  prevention: >-
    Leave `runtime.kind` at `auto`, which follows the kubelet.

runtime.config_invalid:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime's configuration is invalid, so the daemon would not survive a restart.
  evidence: >-
    The summary quotes the error. `containerd config dump` or `dockerd --validate` repeats it.
  meanwhile: >-
    Nothing, until the daemon or the node restarts, and then no container starts.
  cure: >-
    Correct the file that the summary names, then run `provisioner apply --limit NODE --allow
    restart`. Files that `apply` has edited have copies in `/var/lib/provisioner/backups`.
  prevention: >-
    Validate the configuration after every edit.

runtime.config_outdated:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    containerd 2 has a version 1 configuration, whose runtimes it ignores.
  evidence: >-
    `/etc/containerd/config.toml` has no `version` line.
  meanwhile: >-
    An `nvidia` runtime in that file has no effect, so pods that ask for it do not start.
  cure: >-
    Review the output of `containerd config migrate` and save it as the configuration, then run
    `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Migrate the file as part of upgrading containerd.

runtime.cri_disabled:
  impact: down
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    containerd's CRI plugin is turned off, as Docker's package leaves it. Under `runtime.kind: auto`
    this is only a warning.
  evidence: >-
    Read `disabled_plugins` in `/etc/containerd/config.toml`.
  meanwhile: >-
    Docker is not affected, but a kubelet can start no pod through this containerd.
  cure: >-
    Take `cri` out of `disabled_plugins` and run `sudo systemctl restart containerd`, then run
    `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Replace the file that the `containerd.io` package ships when you build a Kubernetes node.

runtime.unmanaged:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    A hand-written k0s file, or a flag of the runtime's unit, overrides what the tool would write.
  evidence: >-
    Run `systemctl cat UNIT`, or look for `# k0s_managed=true` at the top of
    `/etc/k0s/containerd.toml`.
  meanwhile: >-
    The wanted handler or default is not in effect, so containers that rely on it get no GPU.
  cure: >-
    Make the change in that file or flag, or remove the override and run `provisioner apply --limit
    NODE --allow restart`.
  prevention: >-
    Keep runtimes in configuration files and drop-ins, not in flags.

runtime.none:
  impact: drift
  fix: none
  traits: [gpu_service, container_runtime, no_runtime]
  cause: >-
    No container runtime is running. This is a warning.
  evidence: >-
    Run `systemctl status containerd docker crio` on the node.
  meanwhile: >-
    Programs on the host can use the GPUs. A runtime that is installed later has no `nvidia`
    handler.
  cure: >-
    Once there is a runtime, run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Set `runtime.kind: none` for nodes that run no containers.

runtime.unsupported:
  impact: drift
  fix: none
  traits: [gpu_service, container_runtime]
  cause: >-
    The kubelet uses a runtime that the tool does not know, and that does not tell its handlers.
    This is a warning.
  evidence: >-
    The summary gives the kubelet's endpoint, and `sudo crictl info` its handlers.
  meanwhile: >-
    GPU pods run only if someone has given that runtime an `nvidia` handler.
  cure: >-
    Add a handler that runs `/usr/bin/nvidia-container-runtime`, as that runtime's manual describes.
  prevention: >-
    Set `runtime.kind: none` to say that the runtime is configured by someone else.

runtime.nvidia_is_default:
  impact: drift
  fix: none
  traits: [gpu_service, container_runtime]
  cause: >-
    `nvidia` is the default runtime, and the inventory does not say whether it should be. This is a
    warning.
  evidence: >-
    Read the default runtime in `sudo crictl info` or `docker info`.
  meanwhile: >-
    Every container goes through the toolkit, and images that set `NVIDIA_VISIBLE_DEVICES` can get
    GPUs without asking the scheduler.
  cure: >-
    Set `runtime.default: true` to keep it. To undo it, set `false` and run `provisioner apply
    --limit NODE --allow restart`.
  prevention: >-
    State `runtime.default` in the inventory's defaults.

runtime.k0s_upgrade:
  impact: at_risk
  fix: none
  traits: [gpu_service, container_runtime]
  cause: >-
    The containerd drop-in is of version 2, which k0s 1.36 refuses. This is a warning.
  evidence: >-
    Run `k0s version`, and read the drop-in in `/etc/k0s/containerd.d`.
  meanwhile: >-
    Nothing, until k0s is upgraded to 1.36 and the worker does not start.
  cure: >-
    Delete the drop-in just before that upgrade, and run `provisioner apply --limit NODE --allow
    restart` after it.
  prevention: >-
    Put those two steps into the upgrade's runbook.

runtime.kubelet_root:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The kubelet's root folder is not the one that the Operator is told.
  evidence: >-
    Read the kubelet's `--root-dir` in `ps -o args -C kubelet`.
  meanwhile: >-
    The Operator's pods look for the kubelet's sockets in the wrong folder, and those that need them
    fail.
  cure: >-
    Set `runtime.kubelet_root` to the folder that the summary names, then run `provisioner cluster
    apply --allow restart`.
  prevention: >-
    Give every GPU node of a cluster the same kubelet root.

runtime.cdi:
  impact: down
  fix: restart
  traits: [gpu_service, container_runtime, beyond_handler]
  cause: >-
    A KubeVirt node's containerd has CDI turned off.
  evidence: >-
    Read `enable_cdi` in `containerd config dump`.
  meanwhile: >-
    Pods and virtual machines do not get the GPUs that they have claimed through DRA.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Use containerd 2, which has CDI on by default.

runtime.default_missing:
  impact: down
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime's default handler runs a program that does not exist. It is often the wrapper of a
    GPU Operator that was removed.
  evidence: >-
    Run `sudo crictl info` or `docker info`, and look for the handler's binary.
  meanwhile: >-
    No pod or container starts, with or without a GPU.
  cure: >-
    For an Operator's wrapper, run `provisioner apply --limit NODE --allow restart`, which restores
    a working default. Any other handler is someone's choice: reinstall its program, or change the
    default.
  prevention: >-
    After removing the Operator's toolkit or another runtime, restore the default handler.

runtime.foreign:
  impact: down
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The kubelet uses a runtime that the tool cannot configure, such as MicroK8s's, and it has no
    handler for the toolkit.
  evidence: >-
    Run `sudo crictl --runtime-endpoint unix://SOCKET info`, with the socket that the summary names.
  meanwhile: >-
    GPU pods cannot start, whatever the host's own containerd has.
  cure: >-
    Add a handler whose `BinaryName` is `/usr/bin/nvidia-container-runtime`. For MicroK8s, edit
    `/var/snap/microk8s/current/args/containerd-template.toml`, then run `sudo snap restart
    microk8s`.
  prevention: >-
    Keep the handler in the template, since MicroK8s writes `containerd.toml` again at each start.

runtime.next_boot:
  impact: at_risk
  fix: by hand
  traits: [gpu_service, container_runtime]
  cause: >-
    The runtime's unit is running, but it is disabled, and no other service or socket starts it.
  evidence: >-
    Run `systemctl is-enabled UNIT` and `systemctl list-dependencies --reverse UNIT` on the node.
  meanwhile: >-
    Containers run until the next reboot, and none starts after it.
  cure: >-
    Run `sudo systemctl enable UNIT`.
  prevention: >-
    Start a runtime with `systemctl enable --now`. Set `runtime.kind: none` for nodes that run no
    containers.
