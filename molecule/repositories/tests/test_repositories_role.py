def test_apt_verifies_the_repositories_and_offers_their_packages(host):
    assert host.run("apt-get update --error-on=any").succeeded
    assert "1.20.1-1" in host.check_output("apt-cache madison nvidia-container-toolkit")
    assert "restricted" in host.check_output("apt-cache madison nvidia-utils-580-server")


def test_the_key_is_trusted_for_its_own_repository_only(host):
    source = host.file("/etc/apt/sources.list.d/provisioner-toolkit.sources")
    assert source.contains("Signed-By: /etc/apt/keyrings/provisioner-toolkit.gpg")
    assert host.run("ls /etc/apt/trusted.gpg.d | grep provisioner").failed
