#!/usr/bin/python3 -B
"""update-grub: a menu of the usual shape, newest kernel first, honouring GRUB_DEFAULT."""

from pathlib import Path

from machine import kernels, output


def entry(title: str, key: str, kernel: str) -> str:
    return (
        f"menuentry '{title}' --class gnu-linux $menuentry_id_option '{key}' {{\n"
        f"\tlinux\t/boot/vmlinuz-{kernel} root=/dev/sda1 ro\n"
        f"\tinitrd\t/boot/initrd.img-{kernel}\n}}\n"
    )


def main() -> None:
    read = '[ ! -e /etc/default/grub ] || . /etc/default/grub; echo "${GRUB_DEFAULT:-0}"'
    menu = (
        'if [ "${next_entry}" ] ; then\n   set default="${next_entry}"\nelse\n'
        f'   set default="{output("sh", "-c", read)}"\nfi\n'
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
