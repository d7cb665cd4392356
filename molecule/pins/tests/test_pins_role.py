def test_the_package_is_held_and_only_our_hold_is_journalled(host):
    assert {"nvidia-utils-580-server", "sudo"} <= set(
        host.check_output("apt-mark showhold").split()
    )
    journal = host.file("/var/lib/provisioner/journal.json")
    assert journal.contains('"nvidia-utils-580-server"')
    assert not journal.contains('"sudo"')
