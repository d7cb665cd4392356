"""A script that prints the metadata of a node's files, apart from logs and temporary folders."""

# SQLite makes and removes scratch files even to read the RPM database, and overlayfs then changes
# the ctime of every folder above them.
LIST_FILES = r"""
find / -xdev \
    \( -path /tmp -o -path /var/tmp -o -path /var/log -o -path /run \
        -o -name 'rpmdb.sqlite-*' \) -prune \
    -o -path /var/lib/rpm \
    -o -type d -printf '%p %m %u %T@\n' \
    -o -printf '%p %y %s %m %u %T@ %C@ %l\n'
"""
