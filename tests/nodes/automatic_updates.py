"""Debian's real unattended-upgrades and needrestart on a lab node, and updates for them to find."""

from lab import debian
from lab.debs import Package, publish, write_suite

# Ubuntu's own builds have these two defaults. Many sites add the updates pocket and the reboot.
RESTART_BY_ITSELF = "$nrconf{restart} = 'a';\n"
SITE_POLICY = """\
Unattended-Upgrade::Allowed-Origins { "Ubuntu:nightly"; "Ubuntu:noble-updates"; };
Unattended-Upgrade::Remove-Unused-Kernel-Packages "true";
Unattended-Upgrade::Remove-Unused-Dependencies "true";
Unattended-Upgrade::Automatic-Reboot "true";
Unattended-Upgrade::Automatic-Reboot-Time "+600";
Unattended-Upgrade::OnlyOnACPower "false";
Unattended-Upgrade::Skip-Updates-On-Metered-Connections "false";
"""
SOURCE = """\
Types: deb
URIs: file:/srv/security
Suites: nightly
Components: main
Signed-By: /usr/share/keyrings/lab-archive.asc
"""
# What an update of the C library means to running programs: the file that they map is replaced.
REPLACE_LIBC = """\
libc=$(realpath /usr/lib/*-linux-gnu/libc.so.6)
cp -p "$libc" "$libc.new"
mv "$libc.new" "$libc"
touch /run/reboot-required
"""


def install(fleet):
    status = fleet.sh("cat /var/lib/dpkg/status")
    fleet.copy(
        debian.packages("trixie", status, ("unattended-upgrades", "needrestart")), "/srv/debs"
    )
    fleet.sh("DEBIAN_FRONTEND=noninteractive dpkg -i /srv/debs/*.deb")
    fleet.write("/etc/needrestart/conf.d/50-ubuntu.conf", RESTART_BY_ITSELF)
    fleet.write("/etc/apt/apt.conf.d/52site", SITE_POLICY)
    fleet.write("/etc/apt/sources.list.d/security.sources", SOURCE)


def library_update(version):
    return Package("libc-update", version, scripts={"postinst": REPLACE_LIBC})


def release(fleet, folder, packages):
    """Make these the whole of what is on offer as security updates."""
    write_suite(folder, "Ubuntu", "nightly", {"main": publish(folder, packages)})
    fleet.sh("rm -rf /srv/security /var/lib/apt/lists/_srv_security*")
    fleet.copy(folder, "/srv/security")
    fleet.sh("chmod -R a+rX /srv/security; apt-get -q update")


def cancel_reboot(fleet):
    """Returns whether one was scheduled."""
    scheduled = fleet.sh("cat /run/systemd/shutdown/scheduled", check=False)
    fleet.sh("shutdown -c")
    return "MODE=reboot" in scheduled
