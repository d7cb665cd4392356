# The healthy node, as if it ran another system. Its packages' names are in
# tests/unit/components/test_other_systems.py.

UEK 8 whose next module would be built with the system's gcc:
  probe:
    host: &oracle {os_release: "ID=\"ol\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.6\"\n"}
    state: &no_holds {holds: []}
    kernel: &uek
      running: 6.12.0-100.28.2.2.el9uek.x86_64
      images: [6.12.0-100.28.2.2.el9uek.x86_64]
      grub_menu: ""
      modinfo: !edit [kernel/nvidia-580-server-open, updates/dkms]
  findings:
    kernel.compiler: {impact: at_risk, fix: safe, says: [gcc-toolset-14]}
  changes: [set_compiler]

UEK 8 with our files for DKMS:
  probe:
    host: *oracle
    state: *no_holds
    kernel: *uek
    building: &ours
      drop_in: "build_environment=\"/etc/dkms/provisioner/compiler.sh\"\n"
      script: "case \"$kernelver\" in 6.12.*) . /opt/rh/gcc-toolset-14/enable ;; esac\n"
  findings: {}

our script is for an earlier release of UEK:
  probe:
    host: *oracle
    state: *no_holds
    kernel: *uek
    building:
      <<: *ours
      script: "case \"$kernelver\" in 5.15.*) . /opt/rh/gcc-toolset-11/enable ;; esac\n"
  findings: {kernel.compiler: {fix: safe}}
  changes: [set_compiler]

the compiler of someone else's driver is not ours to set:
  probe: {host: *oracle, state: *no_holds, kernel: *uek}
  settings: {driver: {owner: external}, pin: true}
  findings: {}

Amazon Linux 2:
  probe:
    host: {os_release: "ID=\"amzn\"\nID_LIKE=\"centos rhel fedora\"\nVERSION_ID=\"2\"\n"}
  findings: {system.unsupported: {says: [has yum in place of dnf]}}
