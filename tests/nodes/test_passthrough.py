"""Hosts that hand their GPUs to virtual machines."""

import pytest

GPU = "/sys/bus/pci/devices/0000:17:00.0"
DCGM = """\
[Service]
ExecStart=/bin/sh -c 'exec sleep infinity < /dev/nvidia0'
[Install]
WantedBy=multi-user.target
"""


def test_kubevirt_converges_and_a_claimed_gpu_is_no_drift(boot, api):
    fleet = boot()
    cluster = {"sandbox": "kubevirt", "operator": {"version": "v26.7.0"}}
    cluster["kubeconfig"] = str(api.kubeconfig)
    fleet.configure(cluster=cluster)
    assert fleet.apply().done().count("reboot") == 1
    assert fleet.sh("cat /proc/cmdline").endswith("intel_iommu=on iommu=pt")
    assert "enable_cdi = true" in fleet.sh("containerd config dump")
    assert fleet.smi("persistence_mode")[0] == "Disabled"

    fleet.write("/etc/systemd/system/nvidia-dcgm.service", DCGM)
    fleet.sh("systemctl enable --now nvidia-dcgm; sed -i s/580.178.04/570.1.1/ /run/cdi/*.yaml")
    found = fleet.check(3)
    assert found.ids() == ["passthrough.dcgm", "toolkit.cdi_spec"]
    assert f"sleep ({fleet.pid('nvidia-dcgm')})" in found.finding("passthrough.holders")["observed"]
    fleet.apply(0, "--ignore-busy")
    assert fleet.sh("systemctl is-enabled nvidia-dcgm", check=False) == "disabled"

    fleet.sh(f"ln -sfn ../../drivers/vfio-pci {GPU}/driver; ln -s ../groups/7 {GPU}/iommu_group")
    fleet.sh("mkdir /dev/vfio; touch /dev/vfio/7")
    fleet.sh("systemd-run sh -c 'exec sleep 600 < /dev/vfio/7'")
    assert len(fleet.smi("name")) == 3
    fleet.check(0)
    fleet.configure(cluster=cluster, kernel={"args": ["hugepages=4"]})
    assert "rollout.busy" in fleet.apply(4).ids()


@pytest.mark.slow
def test_an_edera_host_with_grubby(boot):
    fleet = boot("rocky-9.6")
    fleet.sh("grubby --update-kernel=ALL --args=intel_iommu=off")
    theirs = fleet.sh("grubby --info=ALL")
    guest = {"driver": {"owner": "guest"}}
    fleet.configure(**guest, kernel={"iommu": True})
    assert {"gpus.bound", "iommu.off"} <= set(fleet.check(3).ids())
    fleet.apply()
    assert fleet.sh(f"ls {GPU}/driver /usr/bin/nvidia-smi", check=False) == ""
    assert len(fleet.sh("ls /sys/kernel/iommu_groups").split()) == 4

    fleet.sh(f"ln -s ../../drivers/vfio-pci {GPU}/driver")
    assert fleet.apply(3).finding("gpus.bound")["observed"] == "vfio-pci"
    fleet.sh(f"rm {GPU}/driver; printf '\\377\\377' > {GPU}/config")
    assert fleet.check(3).ids() == ["gpus.wedged"]
    fleet.configure(**guest, kernel={"iommu": False})
    assert fleet.apply().done() == ["remove our kernel arguments", "reboot"]
    assert fleet.sh("grubby --info=ALL") == theirs
