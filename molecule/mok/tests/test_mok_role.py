def test_the_key_is_pending(host):
    assert "DKMS module signing key" in host.check_output("mokutil --list-new")
