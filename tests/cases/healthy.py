"""A healthy node's probe, and the means to change something in it and plan.

healthy.json is the probe's reply from a converged Ubuntu 24.04 lab node with four A100s.
The toolkit's source and its keys are taken out, and containerd's dump is cut to what is read.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from provisioner.components.facts import parse
from provisioner.components.node import Node
from provisioner.plan.plan import assess

FOLDER = Path(__file__).parent


@dataclass
class Replacement:
    tag: str
    value: object


def edited(value, old, new):
    text = json.dumps(value)
    old, new = (json.dumps(part)[1:-1] for part in (old, new))
    assert old in text, f"the case edits {old}, which is not there"
    return json.loads(text.replace(old, new))


def merged(base, changes):
    result = dict(base)
    for key, change in changes.items():
        if not isinstance(change, Replacement):
            is_nested = isinstance(change, dict) and isinstance(base.get(key), dict)
            result[key] = merged(base[key], change) if is_nested else change
        elif change.tag == "without":
            del result[key]
        elif change.tag == "edit":
            result[key] = edited(base[key], *change.value)
        else:
            assert change.tag == "exactly"
            result[key] = change.value
    return result


def planned(probe=None, settings=None):
    healthy = json.loads((FOLDER / "healthy.json").read_text())
    stated = merged({"driver": {"version": "580"}}, settings or {})
    node = Node(name="gpu01", **stated).with_owner_defaults()
    facts = parse(merged(healthy, probe or {}))
    while (plan := assess(node, facts)).questions:
        nothing = {"trouble": "", "madison": "", "records": ""}
        answers = {question.key: nothing for question in plan.questions}
        facts = replace(facts, answers={**facts.answers, **answers})
    return node, facts, plan
