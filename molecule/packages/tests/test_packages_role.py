def test_the_transaction_is_finished(host):
    assert host.check_output("dpkg --audit") == ""
    status = host.check_output("dpkg-query -Wf '${Status} ${Version}' libnvidia-container1")
    assert status == "install ok installed 1.20.1-1"


def test_apt_has_nothing_left_to_mend(host):
    assert host.run("apt-get check").succeeded
    assert "\nConf " not in host.check_output("apt-get --simulate --fix-broken install")


def test_the_toolkit_works_and_no_driver_came_with_it(host):
    assert "1.20.1" in host.check_output("nvidia-ctk --version")
    assert not host.exists("nvidia-smi")
