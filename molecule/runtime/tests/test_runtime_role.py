import tomllib


def test_containerd_runs_with_an_nvidia_runtime_like_runc(host):
    assert host.run("systemctl is-active containerd").succeeded
    cri = tomllib.loads(host.check_output("containerd config dump"))["plugins"]
    cri = cri["io.containerd.grpc.v1.cri"]
    assert cri["sandbox_image"] == "registry.example.com/pause:3.10"
    assert cri["containerd"]["default_runtime_name"] == "runc"
    assert cri["containerd"]["runtimes"]["nvidia"]["options"] == {
        "BinaryName": "/usr/bin/nvidia-container-runtime",
        "SystemdCgroup": True,
    }
