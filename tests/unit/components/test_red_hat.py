import pytest

from tests.unit.world import DRIVER, World, find, ids, installs

OLD, NEW, NEXT_MINOR = "5.14.0-570.17.1.el9_6", "5.14.0-570.58.1.el9_6", "5.14.0-687.5.1.el9_8"
CDN, RHUI = "rhel-9-for-x86_64-appstream-rpms", "rhel-9-appstream-rhui-rpms"
OPERATOR = {
    "driver": {"owner": "operator", "version": "595.91.07"},
    "toolkit": {"owner": "operator"},
}


class RedHat(World):
    """Repositories that we add answer with their offers only when they are in the question."""

    def __init__(self, os="rhel-9.6", kernel=OLD):
        super().__init__(os, kernel=f"{kernel}.x86_64-x-y")
        self.raw["kernel"].update(running=f"{kernel}.x86_64", images=[f"{kernel}.x86_64"])
        self.installed = {f"{name}-{kernel}.x86_64": kernel for name in ("kernel", "kernel-core")}
        self.raw["subscription"] = {"registered": True, "manage_repos": True, "entitled": True}
        self.raw["packages"]["sources"] = {
            "/etc/yum.repos.d/redhat.repo": f"[{CDN}]\n[codeready-builder-for-rhel-9-x86_64-rpms]\n"
            "enabled = 0\n[codeready-builder-for-rhel-9-x86_64-debug-rpms]\nenabled = 0\n"
            if os.startswith("rhel")
            else "[baseos]\n[appstream]\n"
        }

    def headers(self, kernel, repository):
        names = (
            "kernel-headers",
            *(f"kernel{part}-{kernel}.x86_64" for part in ("-devel", "", "-core")),
        )
        return self.offer(dict.fromkeys(names, kernel), index=repository)

    def driver(self, *more):
        names = ["nvidia-driver-cuda", "kmod-nvidia-open-dkms", "kmod-nvidia-latest-dkms", *more]
        self.offer({"gcc-c++": "11-1"}, index=CDN)
        return self.offer(dict.fromkeys(names, f"3:{DRIVER}-1.el9"), index="provisioner-cuda")

    def _answer(self, kind, **fields):
        if kind != "offers":
            return super()._answer(kind, **fields)
        added = "".join(source["text"] for source in fields["sources"])
        rows = [[n, v, r] for n, v, _, r in self.offered if "provisioner" not in r or r in added]
        return {"trouble": self.trouble, "rpms": rows, "hidden": self.hidden}


def request(plan):
    return next(change.fix.request for change in plan.changes if change.fix.step == "transact")


def added(plan):
    return {source["name"]: source["text"] for source in plan.changes[0].fix.sources}


@pytest.mark.parametrize(
    ("os", "driver", "module", "stream"),
    [
        ("rhel-9.6", {}, "kmod-nvidia-open-dkms", "580-open"),
        (
            "rhel-8.10",
            {"flavor": "proprietary", "modules": "dkms"},
            "kmod-nvidia-latest-dkms",
            "580-dkms",
        ),
        ("rhel-9.6", {"modules": "prebuilt"}, f"kmod-nvidia-{DRIVER}-5.14.0-570.17.1", "580"),
        ("rhel-10.2", {}, "kmod-nvidia-open-dkms", ""),
    ],
)
def test_streams_and_modules(os, driver, module, stream):
    world = RedHat(os).headers(OLD, CDN).driver(f"kmod-nvidia-{DRIVER}-5.14.0-570.17.1")
    plan = world.plan(driver=driver)
    assert (module in installs(plan), request(plan).stream) == (True, stream)
    assert ("epel" in added(plan)) == module.endswith("dkms")


def test_the_headers_are_those_of_the_exact_kernel_and_not_the_newest():
    """Field report 6."""
    plan = RedHat().headers(OLD, CDN).headers(NEW, CDN).driver().plan()
    assert {f"kernel-devel-{OLD}.x86_64", f"kernel-headers={OLD}"} <= {*request(plan).install}
    assert request(plan).prefer["kernel-devel-matched"] == OLD
    assert request(plan).enable == ("codeready-builder-for-rhel-9-x86_64-rpms",)

    refused = RedHat().headers(NEW, CDN).driver().plan(kernel={"upgrade": "never"})
    assert f"These have headers: {NEW}" in find(refused, "kernel.unsupported").summary


@pytest.mark.parametrize(("os", "key"), [("rocky-9.4", "Rocky-9"), ("rocky-8.9", "rockyofficial")])
def test_the_vault_is_that_of_the_nodes_own_minor_release(os, key):
    """Field report 7."""
    world = RedHat(os).headers(NEXT_MINOR, "appstream").headers(NEW, "provisioner-vault-appstream")
    plan = world.plan(**OPERATOR)
    assert f"/vault/rocky/{os[6:]}/AppStream/$basearch/os" in added(plan)["rocky_vault"]
    assert f"gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-{key}\n" in added(plan)["rocky_vault"]
    assert find(plan, "kernel.outdated").wanted == f"{NEW}.x86_64"
    assert request(plan).disable == ("appstream", "baseos")
    assert "kernel.unsupported" in ids(world.plan(**OPERATOR, rocky={"vault": False}))


def test_a_current_minor_release_gets_no_vault_and_is_still_asked_each_time():
    world = RedHat("rocky-9.6").headers(OLD, "appstream")
    assert world.plan(**OPERATOR).findings == ()
    assert [question["kind"] for question in world.asked] == ["offers"]

    # The vault of the release that the node has left goes.
    path = "/etc/yum.repos.d/provisioner-rocky_vault.repo"
    world.raw["packages"]["sources"][path] = "[provisioner-vault-baseos]\nbaseurl=https://v/9.4/x\n"
    assert [change.fix.diff() for change in world.plan(**OPERATOR).changes] == [[f"- {path}"]]


def test_an_outage_is_not_taken_for_headers_that_are_gone():
    world = RedHat().headers(NEW, RHUI)
    world.trouble = f"Errors during downloading metadata for repository '{CDN}'"
    assert find(world.plan(**OPERATOR), "kernel.headers_unknown").unknown


def test_headers_that_only_rhui_has_do_not_count():
    """Field report 28."""
    assert ids(RedHat().headers(OLD, RHUI).plan(**OPERATOR)) == ["kernel.unsupported"]
    assert ids(RedHat().headers(OLD, CDN).plan(**OPERATOR)) == []


def test_a_node_is_registered_only_when_the_inventory_says_so():
    """Field reports 28 and 29."""
    world = RedHat().headers(OLD, RHUI).driver()
    world.raw["subscription"]["registered"] = False
    assert "subscribe" not in [change.fix.step for change in world.plan().changes]
    credentials = {"org": "1", "activation_key": {"env": "KEY"}}
    assert [change.fix.step for change in world.plan(rhel=credentials).changes] == ["subscribe"]
    world.raw["subscription"].update(registered=True, organisation="2")
    assert (ids(world.plan(rhel=credentials))[0], world.plan(rhel=credentials).changes) == (
        "subscription.conflict",
        [],
    )


def test_a_new_kernel_without_a_module_gets_one_before_any_reboot():
    """Field reports 8 and 9."""
    world = RedHat().headers(NEW, CDN).driver().load()
    world.installed |= dict.fromkeys(
        ["nvidia-driver-cuda", "kmod-nvidia-open-dkms"], f"3:{DRIVER}-1.el9"
    )
    world.installed |= {f"kernel-core-{NEW}.x86_64": NEW, "kernel-headers": NEW, "dkms": "3-1"}
    world.add_libraries(DRIVER)
    world.add_kernel(f"{NEW}.x86_64", headers=True)
    plan = world.plan()
    assert find(plan, "driver.next_boot").fix.kernel == f"{NEW}.x86_64"
    assert "reboot" not in [change.fix.step for change in plan.changes]
    kernels = {f"kernel-{OLD}.x86_64", f"kernel-core-{NEW}.x86_64", "kernel-headers"}
    assert kernels <= {*find(plan, "pins.missing").fix.hold}


def test_an_external_driver_may_be_a_runfile_and_is_never_rebooted_for():
    world, external = World().converged(), {"owner": "external", "version": "580"}
    world.raw["driver"]["uninstaller"] = True
    world.raw["state"]["holds"] = []
    assert world.plan(driver=external).findings == ()
    plan = world.load("580.95.05").plan(driver=external)
    assert (ids(plan), plan.changes) == (["driver.mismatch"], [])


def test_fabric_manager_alone_is_not_a_host_driver():
    world = RedHat().headers(OLD, CDN)
    world.installed["nvidia-fabricmanager"] = f"{DRIVER}-1"
    assert world.plan(**OPERATOR).findings == ()


@pytest.mark.parametrize("url", ["https://corp/cuda/rhel9/$basearch", "https://corp/gpu"])
def test_a_mirror_may_have_an_id_and_a_url_of_its_own(url):
    world = RedHat().headers(OLD, CDN).offer({"gcc-c++": "11-1"}, index=CDN)
    world.raw["packages"]["sources"]["/etc/yum.repos.d/corp.repo"] = f"[corp-gpu]\nbaseurl={url}\n"
    names = ["nvidia-driver-cuda", "kmod-nvidia-open-dkms"]
    plan = world.offer(dict.fromkeys(names, f"3:{DRIVER}-1.el9"), index="corp-gpu").plan()
    assert ({*names} <= installs(plan), request(plan).unfiltered) == (True, ("corp-gpu",))
    assert "cuda" not in added(plan)


def test_epel_10_is_that_of_released_systems_unless_a_mirror_lacks_it():
    world = RedHat("rhel-10.1").headers(OLD, CDN).driver()
    assert "/epel/10z/Everything/x86_64" in added(world.plan())["epel"]
    mirror = {"epel": {"url": "https://corp/epel"}}
    assert "corp/epel/10z/" in added(world.plan(repositories=mirror))["epel"]
    world.unreachable = ["/10z/"]
    assert "corp/epel/10/" in added(world.plan(repositories=mirror))["epel"]


def test_a_respun_kernel_is_another_kernel():
    module, respin = f"kmod-nvidia-open-{DRIVER}-5.14.0-570.17.1", f"{OLD}.0.1"
    for kernel, is_prebuilt in ((OLD, True), (respin, False)):
        world = RedHat(kernel=kernel).headers(kernel, CDN).driver()
        world.offer({module: f"3:{DRIVER}-3.el9_6"}, index="provisioner-cuda")
        assert (module in installs(world.plan())) == is_prebuilt
    plan = RedHat().headers(respin, CDN).driver().plan()
    assert find(plan, "kernel.outdated").wanted == f"{respin}.x86_64"


@pytest.mark.parametrize(("enabled", "source"), [(1, "auto"), (0, "distro")])
def test_red_hats_own_signed_driver_needs_neither_dkms_nor_nvidias_repository(enabled, source):
    own = [f"rhel-10-for-x86_64-{name}-rpms" for name in ("extensions", "supplementary")]
    world = RedHat("rhel-10.1").headers(OLD, CDN).driver()
    world.raw["signing"] = {"enforced": True, "tools": ["mokutil", "openssl"]}
    text = "".join(f"[{name}]\nenabled={enabled}\n" for name in own)
    world.raw["packages"]["sources"]["/etc/yum.repos.d/redhat.repo"] += text
    module = f"kmod-nvidia-open-{DRIVER}-5.14.0-570.17.1"
    world.offer({module: f"3:{DRIVER}-3.el9_6"}, index=own[0])
    world.offer({"nvidia-driver-cuda": f"3:{DRIVER}-1.el10"}, index=own[1])
    plan = world.plan(driver={"source": source})
    assert installs(plan) == {module, "nvidia-driver-cuda"}
    assert [change.fix.step for change in plan.changes] == ["transact"]
    assert request(plan).enable == (() if enabled else tuple(own))


def test_a_key_that_is_built_into_the_kernel_is_trusted():
    signer = "Nvidia GPU OOT signing 001"
    world = RedHat("rhel-10.1")
    world.installed["nvidia-driver-cuda"] = f"3:{DRIVER}-1.el10"
    world.add_kernel(f"{OLD}.x86_64", DRIVER)
    world.raw["kernel"]["modinfo"] += f"\nsigner: {signer}\nsig_key: 01:02"
    world.add_libraries(DRIVER)
    world.raw["driver"].update(smi="x")
    world.raw["signing"] = {"enforced": True, "tools": ["mokutil"], "built_in": ["Another: 55e1"]}
    assert "driver.untrusted_module" in ids(world.plan(persistence=False, pin=False))
    world.raw["signing"]["built_in"].append(f"{signer}: 55e1cef88193e60419f0b0ec379c49f77545acf0")
    plan = world.plan(persistence=False, pin=False)
    assert [change.fix.step for change in plan.changes] == ["reboot"]


def excluding(text, patterns, **more):
    """A node on which the headers are hidden."""
    world = RedHat().headers(OLD, CDN).driver()
    world.hidden = [[name, v, CDN] for name, v, _, _ in world.offered if name.startswith("kernel")]
    rule = {"file": "/etc/dnf/dnf.conf", "line": 7, "text": text, "patterns": patterns, **more}
    harmless = {"file": "/x.repo", "line": 2, "text": "exclude=*", "patterns": ["*"]}
    world.raw["packages"]["exclusions"] = [rule, harmless | {"repository": "other"}]
    return world


@pytest.mark.parametrize("settings", [{}, OPERATOR])
@pytest.mark.parametrize(
    ("text", "patterns", "more"),
    [
        ("exclude=kernel* kmod*", ["kernel*", "kmod*"], {}),
        ("excludepkgs=kernel-devel,kernel-headers", ["kernel-devel", "kernel-headers"], {}),
        ("includepkgs=gcc*", ["gcc*"], {"repository": CDN, "keeps_only": True}),
    ],
)
def test_the_line_that_hides_the_headers_is_quoted(settings, text, patterns, more):
    """Field case 04."""
    plan = excluding(text, patterns, **more).plan(**settings)
    summary = find(plan, "kernel.unsupported").summary
    assert "/etc/dnf/dnf.conf, line 7, hides kernel-" in summary
    assert (text in summary, "x.repo" in summary, plan.changes) == (True, False, [])
