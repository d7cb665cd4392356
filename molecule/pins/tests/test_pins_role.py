def test_the_package_is_held_and_only_our_hold_is_journalled(host, holds, driver_package):
    assert driver_package in holds
    assert "sudo" in holds
    journal = host.file("/var/lib/provisioner/journal.json")
    assert journal.contains(f'"{driver_package}"')
    assert not journal.contains('"sudo"')
