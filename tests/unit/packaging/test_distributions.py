"""A distribution is one record."""

import pytest

from provisioner.packaging import recipes
from provisioner.packaging.distributions import DISTRIBUTIONS, Distribution
from tests.unit.components.test_red_hat import NEW, NEXT_MINOR, OLD, RedHat, added, request
from tests.unit.world import DRIVER, KERNEL, World, ids, installs

WITH_APT = Distribution(
    id="tern",
    version="3",
    manager="apt",
    components=("main", "drivers"),
    codename="arctic",
    cuda_folder="debian13",
    cuda_key="TERN.pub",
    nvidia_driver=recipes.nvidia_for_debian,
)
WITH_DNF = Distribution(
    id="heron",
    version="4",
    manager="dnf",
    has_minor_releases=True,
    components=("Core", "Apps"),
    keyring="/etc/pki/rpm-gpg/HERON",
    vault_url="https://heron.example/vault",
    cuda_folder="rhel9",
    cuda_key="HERON.pub",
    epel_folder="9",
    has_streams=True,
    nvidia_driver=recipes.rpms,
)


@pytest.mark.parametrize("os", ["tern-3", "heron-4.2"])
def test_without_its_record_a_distribution_is_refused(os):
    assert ids(World(os).plan()) == ["system.unsupported"]


def test_a_driver_is_planned_for_a_new_distribution_with_apt(monkeypatch):
    monkeypatch.setitem(DISTRIBUTIONS, WITH_APT.name, WITH_APT)
    world = World("tern-3").offer({f"linux-headers-{KERNEL}": "6.8.0-90.91"})
    world.raw["packages"]["sources"] = {"/etc/apt/sources.list": "deb http://a/tern arctic main"}
    driver = {"nvidia-driver-cuda", "nvidia-kernel-open-dkms"}
    world.offer(dict.fromkeys(driver, f"{DRIVER}-1"), index="https://nvidia/debian13/x86_64")

    plan = world.plan(os="tern-3")

    assert installs(plan) == driver | {f"linux-headers-{KERNEL}"}
    assert "Suites: arctic\nComponents: drivers\n" in added(plan)["distro"]
    cuda = next(source for source in plan.changes[0].fix.sources if source["name"] == "cuda")
    assert cuda["key_url"].endswith("/debian13/x86_64/TERN.pub")


def test_a_driver_is_planned_for_a_new_distribution_with_dnf(monkeypatch):
    monkeypatch.setitem(DISTRIBUTIONS, WITH_DNF.name, WITH_DNF)
    world = RedHat("heron-4.2", kernel=OLD).driver()
    world.headers(NEXT_MINOR, "appstream").headers(NEW, "provisioner-vault-apps")

    plan = world.plan(os="heron-4.2")

    assert {"kmod-nvidia-open-dkms", f"kernel-devel-{NEW}.x86_64"} <= installs(plan)
    assert request(plan).stream == "580-open"
    files = added(plan)
    assert "baseurl=https://heron.example/vault/4.2/Apps/$basearch/os" in files["rocky_vault"]
    assert "gpgkey=file:///etc/pki/rpm-gpg/HERON" in files["rocky_vault"]
    assert "/epel/9/Everything/x86_64" in files["epel"]
    assert "/rhel9/x86_64" in files["cuda"]
