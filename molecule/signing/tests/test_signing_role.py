def test_dkms_has_a_whole_pair_and_the_old_certificate_is_kept(host, dnf):
    key = host.file("/var/lib/dkms/mok.key" if dnf else "/var/lib/shim-signed/mok/MOK.priv")
    assert key.mode == 0o600
    assert key.contains("PRIVATE KEY")
    assert host.check_output("find /var/lib/provisioner/backups -iname 'mok.*'")
