# The part of install.sh for nodes with dnf.
stand_in initramfs.py /usr/bin/dracut
stand_in read-initramfs.sh /usr/bin/lsinitrd
stand_in grubby.py /usr/sbin/grubby

mkdir -p /etc/rpm /etc/yum.repos.d /etc/pki/rpm-gpg /etc/dnf/plugins /etc/dnf/modules.d /usr/libexec
rm -f /etc/yum.repos.d/*
cp /mnt/*.repo /etc/yum.repos.d/
for name in lab Rocky-9 AlmaLinux-9; do
    cp /mnt/archive.asc "/etc/pki/rpm-gpg/RPM-GPG-KEY-$name"
done

if [ -e /etc/lab-real-image ]; then
    sed -i '1s|/usr/bin/python3|/usr/bin/python3.12|' /opt/lab/*.py
    rpm --install --nosignature /mnt/kernel*.rpm /mnt/lab-libc*.rpm
else
    printf '%s\n' '%_dbpath /var/lib/rpm' '%__transaction_unshare %{nil}' > /etc/rpm/macros
    printf '%s\n' '[main]' gpgcheck=1 installonly_limit=3 best=True > /etc/dnf/dnf.conf
    # The real versionlock comes back when its package is installed. RHEL has no `local` plugin.
    plugins=/usr/lib/python3/dist-packages/dnf-plugins
    mv $plugins/versionlock.py /opt/lab/
    rm -f $plugins/local.py /etc/dnf/plugins/local.* /etc/dnf/plugins/versionlock.*
    # dnf imports every plugin at each start, and these only add what no node needs.
    for name in builddep changelog copr debug debuginfo-install download expired-pgp-keys \
        groups_manager leaves modulesync needs_restarting post-transaction-actions \
        pre-transaction-actions repoclosure repodiff repograph repomanage reposync show_leaves \
        system_upgrade; do
        rm -f "$plugins/$name.py"
    done
    rpm --install --nosignature /mnt/*.rpm
    rm -r /usr/bin/apt* /usr/bin/dpkg-* /etc/apt
fi

if grep -q '^ID="rhel"' /usr/lib/os-release; then
    stand_in subscription_manager.py /usr/sbin/subscription-manager
    mkdir -p /etc/rhsm /etc/pki/consumer /etc/pki/entitlement /var/lib/rhsm
    printf '[rhsm]\nmanage_repos = 0\n' > /etc/rhsm/rhsm.conf
fi

if [ -d /mnt/python3.6 ] && [ ! -e /etc/lab-real-image ]; then
    # dnf and the stand-ins keep the Python they need, under a name that nothing else knows.
    cp -a /mnt/python3.6 /opt/python3.6
    ln -s /opt/python3.6/bin/python3.6 /usr/libexec/platform-python
    echo /opt/python3.6/lib > /etc/ld.so.conf.d/zz-python.conf
    ldconfig
    mv "$(readlink -f /usr/bin/python3)" /usr/bin/lab-interpreter
    sed -i '1s|/usr/bin/python3|/usr/bin/lab-interpreter|' /opt/lab/*.py "$(readlink -f /usr/bin/dnf)"
    rm -f /usr/bin/python3*
fi
