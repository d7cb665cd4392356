# model/explanations.py describes the fields. After a change, run `make generate`.

toolkit.missing:
  impact: down
  fix: safe
  traits: [first_setup]
  cause: >-
    A package of the NVIDIA Container Toolkit is not installed.
  evidence: >-
    Run `nvidia-ctk --version`, and `dpkg -l '*nvidia-container*'` or `rpm -qa
    '*nvidia-container*'`.
  meanwhile: >-
    Programs on the host can use the GPUs, but containers that ask the `nvidia` runtime for one do
    not start.
  cure: >-
    Run `provisioner apply --limit NODE`. While the GPUs are in use, it needs `--allow restart`.
  prevention: >-
    Leave `pin` on, which holds the toolkit's four packages.

toolkit.version:
  impact: drift
  fix: restart
  traits: [changes_version]
  cause: >-
    The installed toolkit is not the one that `toolkit.version` asks for.
  evidence: >-
    Run `nvidia-ctk --version` on the node.
  meanwhile: >-
    Containers get their GPUs as usual, through the other version.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Leave `pin` on, and change the toolkit only through `toolkit.version`.

toolkit.mixed:
  impact: at_risk
  fix: restart
  cause: >-
    The toolkit's four packages have different versions.
  evidence: >-
    Run `dpkg -l '*nvidia-container*'` or `rpm -qa '*nvidia-container*'` on the node.
  meanwhile: >-
    Containers may fail to start, where one part passes options that another does not know.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Leave `pin` on, so that no upgrade moves a part of the toolkit.

toolkit.unavailable:
  impact: drift
  fix: stops
  cause: >-
    No repository has all four packages of the wanted toolkit. The summary lists the versions on
    offer.
  evidence: >-
    Run `apt-cache madison nvidia-container-toolkit` or `dnf list --showduplicates
    nvidia-container-toolkit`.
  meanwhile: >-
    The node runs on as it is, and `apply` changes nothing on it.
  cure: >-
    Set `toolkit.version` to a version on offer, or add it to the mirror. Then run `provisioner
    apply --limit NODE --allow restart`.
  prevention: >-
    Mirror everything that `provisioner mirror-list` names.

toolkit.env_accepted:
  impact: drift
  fix: restart
  cause: >-
    The toolkit accepts GPU requests by environment, although `toolkit.refuse_env_requests` is on.
  evidence: >-
    Read `accept-nvidia-visible-devices-envvar-when-unprivileged` in
    `/etc/nvidia-container-runtime/config.toml`.
  meanwhile: >-
    Jobs run, but any container can take every GPU by setting `NVIDIA_VISIBLE_DEVICES`.
  cure: >-
    Run `provisioner apply --limit NODE --allow restart`. If the summary says that the device plugin
    must change first, run `provisioner cluster apply --allow restart` before it.
  prevention: >-
    Keep other tools from rewriting the toolkit's file.

toolkit.env_refused:
  impact: at_risk
  fix: safe
  cause: >-
    The toolkit refuses GPU requests by environment, although the inventory accepts them.
  evidence: >-
    Read `accept-nvidia-visible-devices-envvar-when-unprivileged` in
    `/etc/nvidia-container-runtime/config.toml`.
  meanwhile: >-
    Unprivileged containers that ask through `NVIDIA_VISIBLE_DEVICES` start without a GPU. Those
    that ask by CDI or by volume mounts get theirs.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Change this only through `toolkit.refuse_env_requests`.

toolkit.mounts_refused:
  impact: at_risk
  fix: safe
  cause: >-
    The toolkit ignores GPUs that a device plugin passes as volume mounts.
  evidence: >-
    Read `accept-nvidia-visible-devices-as-volume-mounts` in
    `/etc/nvidia-container-runtime/config.toml`.
  meanwhile: >-
    Once the device plugin passes GPUs as volume mounts, its pods start without them.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Change this only through `toolkit.refuse_env_requests`, which sets both keys in the right order.

toolkit.low_level_runtime:
  impact: down
  fix: safe
  cause: >-
    The toolkit cannot find CRI-O's own crun or runc, which is not on `PATH`.
  evidence: >-
    Compare `runtimes` in `/etc/nvidia-container-runtime/config.toml` with `runtime_path` in `sudo
    crio status config`.
  meanwhile: >-
    Containers of the `nvidia` runtime fail to start.
  cure: >-
    Run `provisioner apply --limit NODE`.
  prevention: >-
    Run `provisioner check` after upgrading CRI-O or replacing the toolkit's file.

toolkit.config_invalid:
  impact: down
  fix: by hand
  cause: >-
    The toolkit's configuration is not valid TOML.
  evidence: >-
    Read `/etc/nvidia-container-runtime/config.toml` on the node.
  meanwhile: >-
    The `nvidia` runtime cannot read its settings, so its containers fail to start.
  cure: >-
    Correct the file, or write a new one with `sudo nvidia-ctk config default --output
    /etc/nvidia-container-runtime/config.toml`. Then run `provisioner apply --limit NODE --allow
    restart`.
  prevention: >-
    Edit the file with `nvidia-ctk config --in-place --set KEY=VALUE`.

toolkit.cdi_spec:
  impact: down
  fix: safe
  cause: >-
    A CDI spec names another driver's libraries, or a KubeVirt node has no spec.
  evidence: >-
    Run `nvidia-ctk cdi list`, and read the specs in `/etc/cdi` and `/var/run/cdi`.
  meanwhile: >-
    Containers that get their GPUs through CDI fail to start, on a file or a device that cannot be
    found.
  cure: >-
    Run `provisioner apply --limit NODE`, which generates the spec again.
  prevention: >-
    Use toolkit 1.18 or later, which refreshes `/var/run/cdi/nvidia.yaml` by itself, and keep no
    second copy in `/etc/cdi`.

toolkit.rdma_exposed:
  impact: drift
  fix: none
  cause: >-
    Refusing requests by environment does not cover the node's RDMA devices. This is a warning.
  evidence: >-
    `ls /dev/infiniband` lists the devices.
  meanwhile: >-
    A container that has a GPU can add them with `NVIDIA_MOFED`, beyond the reach of network policy.
  cure: >-
    The toolkit has no setting for it. `kubectl get pods -A -o yaml | grep NVIDIA_MOFED` shows
    whether a pod's spec asks for them.
  prevention: >-
    Keep untrusted workloads off nodes that have RDMA devices.

toolkit.damaged:
  impact: down
  fix: by hand
  cause: >-
    The toolkit's package is installed, but one of its programs is gone.
  evidence: >-
    Run `dpkg --verify nvidia-container-toolkit-base`, or `rpm --verify` with the same name.
  meanwhile: >-
    GPU containers fail to start, with `no such file or directory`.
  cure: >-
    Run `sudo apt-get install --reinstall nvidia-container-toolkit-base`, or `sudo dnf reinstall`
    with the same name.
  prevention: >-
    Remove the toolkit's files only through the package manager.

toolkit.denies_devices:
  impact: down
  fix: by hand
  cause: >-
    A setting in the toolkit's `config.toml` keeps containers from their GPUs. Examples are
    `no-cgroups`, a driver container's `root`, and a path to a program that is gone.
  evidence: >-
    The summary gives the line of `/etc/nvidia-container-runtime/config.toml`.
  meanwhile: >-
    GPU containers fail to start, start with no GPU, or get `Failed to initialize NVML: Unknown
    Error`.
  cure: >-
    Correct the line. For `no-cgroups`, run `provisioner apply --limit NODE --allow restart`.
  prevention: >-
    Give rootless runtimes a toolkit file of their own, and restore this one after removing the GPU
    Operator.

toolkit.dev_char:
  impact: at_risk
  fix: safe
  cause: >-
    `/dev/char` has no links to the GPUs' nodes, while the toolkit is in legacy mode and cgroups are
    systemd's.
  evidence: >-
    Run `ls -l /dev/char | grep nvidia` on the node.
  meanwhile: >-
    After any `systemctl daemon-reload`, running containers get `Failed to initialize NVML: Unknown
    Error`, while the host looks well.
  cure: >-
    Run `provisioner apply --limit NODE`, which makes the links now and at every boot. Containers
    that already run keep the risk until they are restarted.
  prevention: >-
    Use toolkit 1.18 or later with its default mode, which hands devices over by CDI.
