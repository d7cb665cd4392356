import pytest
from click.testing import CliRunner

from provisioner.cli import main


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("health: {ignore: [pcie]}", "health.pcie"),
        ("health: {diagnostics: 4}", "health.diagnostics"),
        ("health: {enabled: false, diagnostics: 2}", "must be 0 where health.enabled is false"),
        ("gpus: {pcie_width: 12}", "must be 1, 2, 4, 8 or 16"),
    ],
)
def test_a_wrong_setting_of_health_is_named(settings, words, tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text(f'defaults: {{driver: {{version: "580"}}, {settings}}}\nnodes: [gpu01]\n')
    result = CliRunner().invoke(main, ["validate", "-i", path])
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
