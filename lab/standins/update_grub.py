#!/usr/bin/python3 -B
"""update-grub: a menu of the usual shape, newest kernel first, honouring the drop-ins."""

from pathlib import Path

from machine import kernels, output


def setting(words: str) -> str:
    files = "/etc/default/grub /etc/default/grub.d/*.cfg"
    return output("sh", "-c", f'for f in {files}; do [ ! -e "$f" ] || . "$f"; done; echo {words}')


def entry(title: str, key: str, kernel: str) -> str:
    arguments = setting("$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT")
    return (
        f"menuentry '{title}' --class gnu-linux $menuentry_id_option '{key}' {{\n"
        f"\tlinux\t/boot/vmlinuz-{kernel} root=/dev/sda1 ro {arguments}\n"
        f"\tinitrd\t/boot/initrd.img-{kernel}\n}}\n"
    )


def main() -> None:
    default = setting("${GRUB_DEFAULT:-0}")
    menu = (
        'if [ "${next_entry}" ] ; then\n   set default="${next_entry}"\nelse\n'
        f'   set default="{default}"\nfi\n'
    )
    if installed := kernels():
        menu += entry("Linux", "gnulinux-simple", installed[0])
        menu += "submenu 'Advanced options for Linux' $menuentry_id_option 'gnulinux-advanced' {\n"
        menu += "".join(entry(f"Linux, with {k}", f"gnulinux-{k}-advanced", k) for k in installed)
        menu += "}\n"
    Path("/boot/grub").mkdir(exist_ok=True)
    Path("/boot/grub/grub.cfg").write_text(menu)


if __name__ == "__main__":
    main()
