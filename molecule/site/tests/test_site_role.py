def test_the_example_role_has_mounted_scratch_with_its_variables(host):
    mount = host.mount_point("/scratch")
    assert mount.filesystem == "tmpfs"
    assert "size=8192k" in mount.options
    assert host.run("systemctl is-enabled scratch.mount").succeeded


def test_the_package_is_installed(host):
    assert host.package("infiniband-diags").is_installed
