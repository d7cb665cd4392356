def test_the_node_is_back_with_the_driver_in_place_of_nouveau(host):
    assert not host.file("/sys/module/nouveau").exists
    assert len(host.check_output("nvidia-smi -L").splitlines()) == 4
