def test_the_cdn_has_the_headers_and_rhui_is_still_there(host):
    assert "org ID: 1234" in host.check_output("subscription-manager identity")
    offered = host.check_output("dnf -q repoquery --qf '%{repoid}' kernel-devel").split()
    assert sorted("rhui" in repository for repository in offered) == [False, True]


def test_subscription_manager_keeps_the_repositories(host):
    assert host.file("/etc/rhsm/rhsm.conf").contains("^manage_repos *= *1")
    assert host.file("/etc/yum.repos.d/redhat.repo").contains("baseos")


def test_the_activation_key_is_nowhere_on_the_node(host, lab_folder):
    key = (lab_folder / "activation_key").read_text()
    places = "/etc /var/log /var/lib/provisioner /tmp /root /home"
    assert host.run(f"grep -rlsF -e %s {places}", key).stdout == ""
