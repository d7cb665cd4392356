"""explain: print what is known about a finding."""

import json
from dataclasses import asdict

import click

from provisioner.inventory.messages import suggestion
from provisioner.model import explanations
from provisioner.report.explain import explanation


def explain(id: str, as_json: bool) -> None:
    entry = explanations.find(id)
    if not entry:
        known = explanations.everything()
        raise click.BadParameter(f"is not a finding{suggestion(id, known)}", param_hint="ID")
    if as_json:
        click.echo(json.dumps({"version": 1, "id": id, **asdict(entry)}))
    else:
        click.echo(explanation(id, entry))
