#!/bin/sh
# Runs slurmd's own command line, in a mount namespace where the node looks like a real one.
set -eu

# Slurm takes only a real device for a GPU, and the stand-in driver makes plain files.
for device in /dev/nvidia[0-9]*; do
    [ ! -e "$device" ] || mount --bind /dev/null "$device"
done

# The kernel's uptime is that of the machine that runs the lab. With -b, slurmd reports a boot.
if [ ! -e /run/lab/slurmd-started ]; then
    touch /run/lab/slurmd-started
    exec "$@" -b
fi
exec "$@"
