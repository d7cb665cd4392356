#!/bin/sh
# Installs the Debian or Ubuntu packages that the lab needs, if any is missing.
set -eu

wanted="binutils ca-certificates createrepo-c debian-archive-keyring git gpg gpg-agent iptables mmdebstrap
        netavark openssh-client podman python3-venv rpm runc"
case "${1:-}" in
    tests) wanted="$wanted chromium" ;;
    vm) wanted="$wanted e2fsprogs gdisk ipmitool mtools openipmi ovmf qemu-system-x86 qemu-utils" ;;
esac

if ! command -v dpkg-query >/dev/null; then
    echo "setup: the lab runs on Debian and Ubuntu only; here its tests will skip" >&2
    exit 0
fi

missing=""
for package in $wanted; do
    # Ubuntu has Chromium only as a snap, which is left to the user.
    [ "$package" != chromium ] || grep -qx ID=debian /etc/os-release || continue
    dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "setup: installing, as root:$missing" >&2
as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
# An unrelated repository that is down is no reason to stop.
$as_root apt-get update -qq || true
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $missing >/dev/null
