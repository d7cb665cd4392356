def test_the_repositories_verify_and_offer_their_packages(host, dnf):
    if dnf:
        assert host.run("dnf -y --setopt='*.skip_if_unavailable=0' makecache").succeeded
    else:
        assert host.run("apt-get update --error-on=any").succeeded
    ask = "dnf -qy repoquery --disable-modular-filtering %s" if dnf else "apt-cache madison %s"
    assert "1.20.1-1" in host.check_output(ask, "nvidia-container-toolkit")
    assert "595.91.07" in host.check_output(
        ask, "nvidia-driver-cuda" if dnf else "libnvidia-compute"
    )


def test_the_key_is_named_by_its_own_repository_only(host, dnf):
    folder = "/etc/yum.repos.d" if dnf else "/etc/apt"
    key = (
        "/.*provisioner-toolkit" if dnf else "/usr/share/keyrings/nvidia-container-toolkit-keyring"
    )
    [file] = host.check_output("grep -rlE %s %s", key, folder).split()
    assert "/provisioner-toolkit." in file
