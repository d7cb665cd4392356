import tomllib


def test_both_settings_are_at_the_top_level_and_the_rest_is_kept(host):
    text = host.file("/etc/nvidia-container-runtime/config.toml").content_string
    config = tomllib.loads(text)
    assert config["accept-nvidia-visible-devices-as-volume-mounts"] is True
    assert config["accept-nvidia-visible-devices-envvar-when-unprivileged"] is False
    assert config["nvidia-container-runtime"]["runtimes"] == ["runc", "crun"]
    assert "#accept-nvidia" in text


def test_it_has_the_version_and_nothing_else_is_installed_or_held(host, dnf):
    query = "rpm -q %s" if dnf else "dpkg-query -W %s"
    assert "1.20.1-" in host.check_output(query, "nvidia-container-toolkit")
    assert not host.exists("nvidia-smi")
    assert dnf or host.check_output("apt-mark showhold") == ""
