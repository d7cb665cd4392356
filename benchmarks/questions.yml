---
# What the other contenders ask a node, beside the state of its packages, files and services, to
# learn roughly what `check` learns. They only read the answers, and judge none of them.
questions:
  # The driver, now and at the next boot
  - cat /proc/driver/nvidia/version /proc/driver/nvidia/params
  - modinfo -k "$(cat /proc/sys/kernel/osrelease)" nvidia
  - modprobe --showconfig
  - cat /boot/grub/grub.cfg
  # What a process or a container needs
  - ls -l /dev/nvidia*
  - ldconfig -p
  - cat /etc/nvidia-container-runtime/config.toml
  # The GPUs and their health
  - nvidia-smi --query-gpu=name,driver_version,compute_cap,persistence_mode --format=csv
  - nvidia-smi -q -x
  - dmesg
