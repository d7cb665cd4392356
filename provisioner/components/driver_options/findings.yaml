# model/explanations.py describes the fields. After a change, run `make generate`.

driver_options.next_boot:
  impact: drift
  fix: safe
  cause: >-
    The next boot would not give the module the options in `driver.options`, or our file has one that
    is no longer wanted.
  evidence: >-
    Run `modprobe --showconfig | grep NVreg` on the node.
  meanwhile: >-
    The loaded module keeps the options that it has, until the next boot.
  cure: >-
    Run `provisioner apply --limit NODE`. It takes `--allow reboot` if the loaded module differs too.
  prevention: >-
    Keep other tools from editing `/etc/modprobe.d/zz-provisioner-nvidia.conf`.

driver_options.initramfs:
  impact: at_risk
  fix: safe
  cause: >-
    The initramfs loads the module, and its copy of modprobe.d gives it other options.
  evidence: >-
    Unpack the image with `unmkinitramfs` or `lsinitrd --unpack`, and search it for NVreg.
  meanwhile: >-
    Nothing, until the next boot loads the module with the image's options.
  cure: >-
    Run `provisioner apply --limit NODE`, which rebuilds the image. If that does not help, have the
    image's builder copy `/etc/modprobe.d`, or leave the module out.
  prevention: >-
    Rebuild the initramfs after every change in `/etc/modprobe.d`.

driver_options.pending:
  impact: drift
  fix: reboot
  cause: >-
    The loaded module has other options than the next boot will give it.
  evidence: >-
    Run `cat /proc/driver/nvidia/params` on the node. It shows names without `NVreg_`, and numbers in
    unsigned decimal.
  meanwhile: >-
    GPU work runs with the earlier options.
  cure: >-
    Run `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Allow a reboot in the run that changes `driver.options`.

driver_options.overridden:
  impact: drift
  fix: by hand
  cause: >-
    A kernel argument, or a line that modprobe reads after our file, gives an option another value.
  evidence: >-
    The finding quotes the line or the argument. Of two values for one option, the later wins.
  meanwhile: >-
    Every boot gives the module that other value, so no reboot is made for this option.
  cure: >-
    Remove what the finding quotes, or take the option out of `driver.options`. Then run
    `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Set each option in one place.

driver_options.unknown:
  impact: drift
  fix: by hand
  cause: >-
    The installed driver has no option of a name that `driver.options` gives.
  evidence: >-
    Run `modinfo --parameters nvidia` on the node. Names are case-sensitive.
  meanwhile: >-
    The option has no effect, and no reboot is made for it.
  cure: >-
    Correct the name, take it out, or set `driver.version` to a driver that has it. Then run
    `provisioner apply --limit NODE --allow reboot`.
  prevention: >-
    Review `driver.options` along with a change of branch.

driver_options.unverified:
  impact: drift
  fix: none
  cause: >-
    An option is set for every boot, but the driver does not show its value. This is a warning.
  evidence: >-
    `modinfo --parameters nvidia` lists the option, and `/proc/driver/nvidia/params` does not.
  meanwhile: >-
    The module most likely has the value, but nothing proves it.
  cure: >-
    Check the option by what it does.
  prevention: >-
    Nothing can, while the option is in `driver.options`.
