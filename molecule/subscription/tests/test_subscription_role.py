def test_the_cdn_has_the_headers_and_rhui_is_still_there(host):
    assert "org ID: 1234" in host.check_output("subscription-manager identity")
    offered = host.check_output("dnf -q repoquery --qf '%{repoid}' kernel-devel").split()
    assert sorted("rhui" in repository for repository in offered) == [False, True]
