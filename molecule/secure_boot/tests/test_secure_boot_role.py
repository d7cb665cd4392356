def test_the_module_is_signed_by_the_fleets_key(host):
    kernel = host.check_output("ls -v /boot/vmlinuz-*").split("vmlinuz-")[-1]
    assert host.check_output("modinfo -k %s -F signer nvidia", kernel) == "fleet"


def test_dkms_has_whole_pairs_and_the_old_certificate_is_kept(host, dnf):
    made_here = "/var/lib/dkms/mok.key" if dnf else "/var/lib/shim-signed/mok/MOK.priv"
    for key in map(host.file, (made_here, "/etc/dkms/provisioner/mok.key")):
        assert key.mode == 0o600
        assert key.contains("PRIVATE KEY")
    assert host.check_output("find /var/lib/provisioner/backups -iname 'mok.*'")


def test_the_key_that_was_made_here_is_still_pending(host):
    assert "gpu01 module signing key" in host.check_output("mokutil --list-new")
