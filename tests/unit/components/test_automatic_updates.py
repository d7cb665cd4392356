"""Which of a site's files turns on an automatic reboot that the guard would override."""

import pytest

from provisioner.components.automatic_updates import probe

ON = 'Unattended-Upgrade::Automatic-Reboot "true";\n'
OFF = 'Unattended-Upgrade::Automatic-Reboot "false";\n'


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"50unattended-upgrades": ON}, "50unattended-upgrades"),
        ({"50site": 'Unattended-Upgrade {\n  Automatic-Reboot "yes";\n};\n'}, "50site"),
        ({"50site": "//" + ON}, None),
        ({"50site": 'Unattended-Upgrade::Automatic-Reboot-WithUsers "true";\n'}, None),
        ({"50site.ucf-dist": ON}, None),
        ({"50site": ON, "60site": OFF}, None),
        ({"50site": ON, "zz-reboot": ON}, None),
    ],
)
def test_the_file_that_the_guard_would_override(tmp_path, monkeypatch, files, found):
    monkeypatch.setattr(probe, "UNATTENDED_UPGRADES", str(tmp_path / "99provisioner"))
    monkeypatch.setattr(probe, "guarded_packages", lambda: None)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert probe.collect()["reboot_file"] == (str(tmp_path / found) if found else "")
