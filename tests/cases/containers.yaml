# A container gets its GPU. test_cases.py describes the format.

the default handler is a removed Operator's wrapper:
  probe: &wrapper
    runtime:
      containerd:
        absent: [/usr/local/nvidia/toolkit/nvidia-container-runtime.cdi]
        live: &wrapper_live
          default: nvidia-cdi
          options: {nvidia-cdi: {BinaryName: /usr/local/nvidia/toolkit/nvidia-container-runtime.cdi}}
        dump: !edit
          - "version = 2\n"
          - |
            version = 2
            [plugins."io.containerd.grpc.v1.cri".containerd]
            default_runtime_name = "nvidia-cdi"
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia-cdi]
            runtime_type = "io.containerd.runc.v2"
            options = {BinaryName = "/usr/local/nvidia/toolkit/nvidia-container-runtime.cdi"}
  findings:
    runtime.default_missing:
      says: [nvidia-cdi, /usr/local/nvidia/toolkit/nvidia-container-runtime.cdi]
      impact: down
      fix: restart
    runtime.default: {says: [not runc]}
  changes: [configure_runtime]

another's toolkit gets the same error and no repair:
  settings: {toolkit: {owner: operator}}
  probe: *wrapper
  findings: {runtime.default_missing: {fix: null}}

a sandbox that is the default is never replaced by runc:
  probe:
    runtime:
      containerd:
        absent: [containerd-shim-kata-v2]
        live: {default: kata, options: {kata: {}}}
        dump: !edit
          - "version = 2\n"
          - |
            version = 2
            [plugins."io.containerd.grpc.v1.cri".containerd]
            default_runtime_name = "kata"
            runtimes.kata.runtime_type = "io.containerd.kata.v2"
  findings: {runtime.default_missing: {says: [containerd-shim-kata-v2], fix: null}}

runc is gone:
  probe: {runtime: {containerd: {absent: [runc]}}}
  findings: {runtime.default_missing: {says: [runs runc], fix: null}}

a handler that nobody uses may lack its program:
  probe:
    runtime: {containerd: {absent: [/opt/runsc], live: {options: {gvisor: {BinaryName: /opt/runsc}}}}}
  findings: {}

MicroK8s's containerd has no handler:
  probe:
    runtime:
      kubelet: &socket /var/snap/microk8s/common/run/containerd.sock
      other: {address: *socket, listens: true, absent: [], live: {default: runc, options: {runc: {}}}}
  findings:
    runtime.foreign: {says: [MicroK8s, args/containerd-template.toml], impact: down, fix: null}

MicroK8s's own template finds the toolkit:
  probe:
    runtime:
      kubelet: *socket
      other:
        address: *socket
        listens: true
        absent: [kata-runtime]
        live:
          default: runc
          options:
            runc: {}
            kata: {BinaryName: kata-runtime}
            nvidia-container-runtime: {BinaryName: nvidia-container-runtime}
  findings: {}

the kubelet uses a second containerd, beside the host's:
  probe:
    runtime:
      kubelet: unix:///run/containerd/kubernetes.sock
      other: {address: /run/containerd/kubernetes.sock, listens: true, absent: [], live: {default: runc, options: {}}}
  findings: {runtime.foreign: {says: [/run/containerd/kubernetes.sock]}}

nothing listens where the kubelet looks:
  probe:
    runtime:
      kubelet: unix:///run/containerd/old.sock
      other: {address: /run/containerd/old.sock, listens: false, absent: [], live: null}
  findings: {runtime.stopped: {impact: down}}

containerd has failed:
  probe:
    runtime:
      containerd: !without
      units:
        containerd.service: {ActiveState: failed, log: "containerd: failed to load TOML"}
  findings: {runtime.stopped: {says: [containerd.service has failed, failed to load TOML]}}

the daemon has yet to read its handler:
  probe: {runtime: {containerd: {live: {options: {nvidia: !without }}}}}
  findings: {runtime.restart_needed: {impact: down}}
  changes: [configure_runtime]

the handler has gone from the file, and the daemon still has it:
  probe: {runtime: {containerd: {dump: !edit [runtimes.nvidia, runtimes.other]}}}
  findings: {runtime.missing: {impact: at_risk, fix: safe}}
  changes: [configure_runtime]

legacy mode has no links in /dev/char:
  probe:
    driver: &legacy {toolkit_config: !edit ['"auto"', '"legacy"']}
    devices: &unlinked {unlinked: [/dev/nvidiactl, /dev/nvidia0]}
  findings: {toolkit.dev_char: {impact: at_risk, fix: safe}}
  changes: [create_devices]

auto means legacy before toolkit 1.18:
  probe: {packages: {listing: !edit [1.20.1-1, 1.17.8-1]}, devices: *unlinked}
  findings: {toolkit.dev_char: {fix: safe}}
  changes: [create_devices]

CDI needs no links:
  probe: {devices: *unlinked}
  findings: {}

cgroupfs needs no links:
  probe:
    driver: *legacy
    devices: *unlinked
    runtime: {containerd: !edit [SystemdCgroup, NoNewKeyring]}
  findings: {}

no-cgroups with the legacy hook:
  probe:
    driver:
      toolkit_config: "[nvidia-container-cli]\nno-cgroups = true\n[nvidia-container-runtime]\nmode = 'legacy'"
    toolkit: {lines: {nvidia-container-cli.no-cgroups: 2}}
  findings:
    toolkit.denies_devices: {says: ["config.toml:2: no-cgroups = true"], impact: down, fix: restart}
  changes: [configure_toolkit]

no-cgroups under MicroK8s's containerd:
  probe:
    driver:
      toolkit_config: "[nvidia-container-cli]\nno-cgroups = true\n[nvidia-container-runtime]\nmode = 'legacy'"
    runtime:
      kubelet: *socket
      other:
        address: *socket
        listens: true
        absent: []
        live: {default: runc, options: {runc: {}, nvidia: {BinaryName: nvidia-container-runtime}}}
  findings: {toolkit.denies_devices: {impact: down, fix: restart}}
  changes: [configure_toolkit]

a table of the toolkit's file is a number:
  probe: {driver: {toolkit_config: "nvidia-container-runtime = 1"}}
  findings: {}

no-cgroups is right where only rootless containers run:
  settings: {runtime: {kind: none}}
  probe: {driver: {toolkit_config: "[nvidia-container-cli]\nno-cgroups = true"}}
  findings: {}

the driver container's root was left behind:
  probe: {driver: {toolkit_config: "[nvidia-container-cli]\nroot = '/run/nvidia/driver'"}}
  findings: {toolkit.denies_devices: {says: [/run/nvidia/driver], impact: down}}

the toolkit's helper is in a folder that has gone:
  probe:
    driver: {toolkit_config: "[nvidia-ctk]\npath = '/usr/local/nvidia/toolkit/nvidia-ctk'"}
    toolkit: {absent: [/usr/local/nvidia/toolkit/nvidia-ctk]}
  findings: {toolkit.denies_devices: {says: [/usr/local/nvidia/toolkit/nvidia-ctk does not exist]}}

ldconfig is the container's:
  probe: {driver: {toolkit_config: "[nvidia-container-cli]\nldconfig = '/sbin/ldconfig'"}}
  findings: {toolkit.denies_devices: {says: ['ldconfig = "/sbin/ldconfig"']}}

the hook may not hand out CUDA:
  probe:
    driver:
      toolkit_config: "supported-driver-capabilities = 'utility'\nnvidia-container-runtime.mode = 'legacy'"
  findings: {toolkit.denies_devices: {says: [supported-driver-capabilities]}}

the nvidia handler's shim is gone:
  probe:
    runtime:
      containerd:
        absent: [containerd-shim-runc-v1]
        dump: !edit ["nvidia]\nruntime_type = \"io.containerd.runc.v2", "nvidia]\nruntime_type = \"io.containerd.runc.v1"]
  findings: {runtime.missing: {impact: down, fix: restart}}
  changes: [configure_runtime]

the mode is Tegra's:
  probe: {driver: {toolkit_config: !edit ['"auto"', '"csv"']}}
  findings: {toolkit.denies_devices: {says: ['config.toml:9: mode = "csv"']}}

CDI mode has no spec:
  probe: {driver: {toolkit_config: !edit ['"auto"', '"cdi"']}}
  findings: {toolkit.cdi_spec: {impact: down, fix: safe}}
  changes: [write_cdi_specs]

both ways of asking for a GPU are refused:
  probe: {driver: &refuses {toolkit_config: accept-nvidia-visible-devices-envvar-when-unprivileged = false}}
  findings: {toolkit.denies_devices: {says: [toolkit.refuse_env_requests]}}

a device plugin that uses CDI needs neither:
  probe: {driver: *refuses, toolkit: {plugin_uses_cdi: true}}
  findings: {}

the toolkit's file is not TOML:
  probe: {driver: {toolkit_config: "[nvidia-container-cli"}}
  findings: {toolkit.config_invalid: {impact: down}}

the toolkit's runtime was deleted:
  probe: {toolkit: {absent: [nvidia-container-runtime]}}
  findings: {toolkit.damaged: {says: [nvidia-container-toolkit-base], impact: down}}

a default handler that is not defined is never restarted into:
  probe:
    runtime:
      containerd:
        dump: !edit
          - "version = 2\n"
          - |
            version = 2
            [plugins."io.containerd.grpc.v1.cri".containerd]
            default_runtime_name = "nvidia-experimental"
  findings: {runtime.config_invalid: {says: [nvidia-experimental], impact: at_risk, fix: null}}

a sandbox's shim is where runtime_path says:
  probe:
    runtime:
      containerd: &kata
        absent: [containerd-shim-kata-v2]
        live: {default: kata, options: {kata: {}}}
        dump: !edit
          - "version = 2\n"
          - |
            version = 2
            [plugins."io.containerd.grpc.v1.cri".containerd]
            default_runtime_name = "kata"
            runtimes.kata.runtime_type = "io.containerd.kata.v2"
            runtimes.kata.runtime_path = "/opt/kata/bin/containerd-shim-kata-v2"
  findings: {}

the shim at runtime_path is gone:
  probe: {runtime: {containerd: {<<: *kata, absent: [/opt/kata/bin/containerd-shim-kata-v2]}}}
  findings: {runtime.default_missing: {says: [/opt/kata/bin/containerd-shim-kata-v2]}}

containerd would not start at the next boot:
  probe: {runtime: {left_out_of_boot: [containerd.service]}}
  findings: {runtime.next_boot: {impact: at_risk, fix: null}}

a runtime that is not in use may be disabled:
  probe: {runtime: {left_out_of_boot: [docker.service]}}
  findings: {}

the legacy hook lacks its program:
  probe: {driver: *legacy, toolkit: &no_cli {absent: [nvidia-container-cli]}}
  findings: {toolkit.damaged: {says: [libnvidia-container-tools], impact: down}}

CDI needs no such program:
  probe: {toolkit: *no_cli}
  findings: {}

the only low-level runtime is not installed:
  probe: {driver: {toolkit_config: "[nvidia-container-runtime]\nruntimes = ['crun']"}}
  findings: {toolkit.denies_devices: {says: [low-level]}}

no low-level runtime is listed:
  probe: {driver: {toolkit_config: "[nvidia-container-runtime]\nruntimes = []"}}
  findings: {toolkit.denies_devices: {says: [low-level]}}

the toolkit looks for the driver where a cloud's image has it:
  probe: {driver: {toolkit_config: "[nvidia-container-cli]\nroot = '/home/kubernetes/bin/nvidia'"}}
  findings: {toolkit.denies_devices: {says: [/home/kubernetes/bin/nvidia]}}

the root may be spelt out:
  probe: {driver: {toolkit_config: "[nvidia-container-cli]\nroot = '/'"}}
  findings: {}

Docker calls the hook in any mode, so it needs the links:
  probe:
    devices: *unlinked
    runtime:
      docker: &docker
        unit: docker.service
        binary: /usr/bin/dockerd
        address: /var/run/docker.sock
        config: /etc/docker/daemon.json
        live: &docker_handlers {default: runc, options: {nvidia: {path: /usr/bin/nvidia-container-runtime}}}
        configured: *docker_handlers
  findings: {toolkit.dev_char: {fix: safe}}
  changes: [create_devices]

Docker on cgroupfs needs none:
  probe: {devices: *unlinked, runtime: {docker: {<<: *docker, uses_cgroupfs: true}}}
  findings: {}

refusing requests by environment can break running workloads:
  settings: {toolkit: {refuse_env_requests: true}}
  findings: {toolkit.env_accepted: {fix: restart}}
  changes: [configure_toolkit]
