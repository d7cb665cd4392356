def test_the_gpu_with_the_memory_error_was_reset_and_keeps_its_power_limit(host):
    counters = "ecc.errors.uncorrected.volatile.total,ecc.errors.uncorrected.aggregate.total"
    query = f"nvidia-smi -i 1 --query-gpu={counters},power.limit --format=csv,noheader"
    assert host.check_output(query) == "0, 1, 250.00 W"


def test_the_gpu_with_the_ignored_xid_was_not_reset(host):
    assert host.check_output("dmesg").count("Xid (PCI:0000:37:00): 119,") == 1


def test_the_daemon_runs_again_and_the_node_has_not_rebooted(host, lab_folder):
    assert host.run("systemctl is-active nvidia-persistenced").succeeded
    boot_id = host.check_output("cat /proc/sys/kernel/random/boot_id")
    assert boot_id in (lab_folder / "state.txt").read_text()
