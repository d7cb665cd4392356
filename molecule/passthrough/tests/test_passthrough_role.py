def test_the_spec_names_the_driver(host):
    assert host.file("/var/run/cdi/nvidia.yaml").contains("libnvidia-ml.so.580.178.04")
