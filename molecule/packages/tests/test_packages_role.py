def test_the_transaction_is_finished(host):
    assert host.check_output("dpkg --audit") == ""
    status = host.check_output("dpkg-query -Wf '${Status} ${Version}' libnvidia-container1")
    assert status == "install ok installed 1.20.1-1"
