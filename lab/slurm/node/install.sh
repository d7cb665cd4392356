#!/bin/sh
# Links Slurm's programs into place, and starts MUNGE and the daemon that is named.
# dpkg is left out of it, so that this also works on the nodes that have dnf.
set -eu
daemon=$1

for folder in usr/bin usr/sbin usr/lib lib; do
    [ -d "/opt/slurm/$folder" ] || continue
    cp --recursive --symbolic-link --no-clobber "/opt/slurm/$folder/." "/$folder/"
done
# Debian's packages leave these names to update-alternatives.
for program in /usr/bin/*-wlm /usr/sbin/*-wlm; do
    [ ! -e "$program" ] || ln -s "$program" "${program%-wlm}"
done
# systemd would take a link for an alias.
for unit in munge "$daemon"; do
    cp --remove-destination "$(find /opt/slurm -name "$unit.service" -type f)" /usr/lib/systemd/system/
done
ldconfig

# 22.05 cannot do without a plugin for cgroups. This one touches none unless a job is to be confined.
if slurmd -V | grep -q ' 22[.]05'; then
    echo CgroupPlugin=cgroup/v1 > /etc/slurm/cgroup.conf
fi

useradd --system munge
install -d -o munge -g munge -m 700 /etc/munge /var/lib/munge /var/log/munge
chmod 711 /var/lib/munge
install -o munge -g munge -m 600 /etc/slurm/munge.key /etc/munge/
rm /etc/slurm/munge.key
mkdir -p "/var/lib/slurm/$daemon" "/etc/systemd/system/$daemon.service.d"

if [ "$daemon" = slurmd ]; then
    printf '[Service]\nExecStart=\nExecStart=%s\n' \
        "/usr/bin/unshare --mount --propagation slave /bin/sh /opt/lab-slurm/slurmd.sh $(
            sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/slurmd.service)"
else
    printf '[Service]\nUser=root\nGroup=root\n'
fi > "/etc/systemd/system/$daemon.service.d/lab.conf"

systemctl --quiet enable munge "$daemon"
systemctl start munge
if [ "$daemon" = slurmd ]; then
    systemctl start --no-block slurmd
else
    systemctl start slurmctld || { journalctl --unit slurmctld --lines 20; exit 1; }
fi
