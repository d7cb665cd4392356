def test_the_module_is_built(host):
    assert host.check_output("modinfo -k 6.8.0-90-generic -F version nvidia") == "580.178.04"
