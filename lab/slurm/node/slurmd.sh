#!/bin/sh
# Runs slurmd's own command line, in a mount namespace where the node looks like a real one.
set -eu

# Slurm takes only a real device for a GPU, and the stand-in driver makes plain files.
for device in /dev/nvidia[0-9]*; do
    [ ! -e "$device" ] || mount --bind /dev/null "$device"
done

# The kernel's uptime is that of the machine that runs the lab. With -b, slurmd reports a boot.
# Slurm 22.05 cannot be told when that was, so only its first start after a boot reports one.
SLURMD_BOOT_TIME=$(stat -c %Y /run/lab/boot_id)
export SLURMD_BOOT_TIME
if [ -e /run/lab/slurmd-started ] && ! grep -q SLURMD_BOOT_TIME "$1"; then
    exec "$@"
fi
touch /run/lab/slurmd-started
exec "$@" -b
