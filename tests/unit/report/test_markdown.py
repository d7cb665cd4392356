"""The summary for a pull request: what it says, that it fits, and that text stays text in it."""

import hashlib
import re
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from provisioner.components.packages.fixes import Transact
from provisioner.engine.events import Failure
from provisioner.inventory.names import expand
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.model.order import Held, Order, Wave
from provisioner.packaging.questions import Transaction
from provisioner.plan.plan import Plan
from provisioner.report.markdown import quoting, summary
from provisioner.report.markdown.fitting import MAX_BYTES
from tests.unit.report.test_reports import FACTS, LOST, UNHELD, node

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`|\\\n\r\t*_<>[]()!&#@:~ \x1b\u202e\u200b\u2028\U000e0041é",
    *("``", "\n```\n", "\n~~~\n", "`" * 100, "\n\n# ", "<!--", "<img src=x>", "![a](b)", "\n- "),
]


def upgrading(name, removes=("nvidia-utils-580",), to="595.91.07", text="580 is not 595"):
    operations = ("nvidia-container-toolkit=1:1.21.0-1", *(f"{each}-" for each in removes))
    finding = Finding(
        "driver.version",
        text,
        fix=Transact(Transaction(), operations, ()),
        disruption=Disruption.REBOOT,
        package_request=PackageRequest(driver=to),
    )
    status = node(name)
    status.set_plan(Plan((finding,), (Later(f"reboot to load {to}", Disruption.REBOOT),)))
    return status


def prose(markdown):
    """All that is not rendered as code, which is where GitHub finds mentions and references."""
    tokens = [each for block in PARSER.parse(markdown) for each in block.children or [block]]
    kinds = {token.type.removesuffix("_open").removesuffix("_close") for token in tokens}
    structure = {"heading", "paragraph", "bullet_list", "list_item", "strong"}
    assert kinds <= structure | {"text", "code_inline", "fence"}
    return "".join(token.content for token in tokens if token.type == "text")


def test_a_plan_of_a_thousand_like_nodes_is_a_short_comment():
    names = expand("gpu[0001:0990]")
    fleet = [*map(upgrading, names), *(node(name, UNHELD) for name in expand("gpu[0991:0998]"))]
    fleet += [node("gpu0999"), node("gpu1000", facts=None, failure=LOST)]
    order = Order([Wave("canary", names[:1]), Wave("wave", names[1:])])
    text = summary.of_plan("fleet.yaml", fleet, {"gpu1001": "RMA 4711"}, order)
    most = "990 nodes (`gpu[0001:0990]`)"
    assert len(text) < 2000
    assert set(text.splitlines()) >= {
        "1000 nodes: 1 ok, 998 drifted, 1 unreachable",
        "- **Changes:** 998 nodes (`gpu[0001:0998]`)",
        f"- **Reboots:** {most}",
        f"- **Removals (1 package) known so far:** {most}",
        "- **Unreachable:** 1 node (`gpu1000`)",
        f"- Driver from `580.178.04` to `595.91.07` on {most}",
        f"- Toolkit from `1.20.1` to `1.21.0` on {most}",
        f"- From {most}: `nvidia-utils-580`",
        f"- `reboot to load 595.91.07` (reboot) on {most}",
        "- Canary: `gpu0001`",
        "- Wave 1: `gpu[0002:0990]`",
        "cause  timed out",
        "- 1 node (`gpu1001`): `RMA 4711`",
    }
    assert "Kernel" not in text and "Left out" not in text


def test_it_shows_all_that_a_saved_plan_would_permit():
    removal = PackageRequest(Transaction(remove=("datacenter-gpu-manager-4-core",)))
    later = (
        Later("remove DCGM's packages", Disruption.SAFE, package_request=removal),
        Later("look for updates", Disruption.REBOOT, installs=True),
    )
    status = upgrading("b")
    status.set_plan(replace(status.plan, later=later))
    text = summary.of_plan("fleet.yaml", [upgrading("a"), status], {}, Order())
    assert set(text.splitlines()) >= {
        "- **Removals (2 packages) known so far:** 2 nodes (`a,b`)",
        "- **Further packages, whose versions are chosen only later:** 1 node (`b`)",
        "- From 1 node (`b`): `datacenter-gpu-manager-4-core`",
        "- On 2 nodes (`a,b`): `nvidia-container-toolkit 1:1.21.0-1`",
    }


def test_a_plan_with_nothing_to_do_says_so():
    text = summary.of_plan("fleet.yaml", [node("a")], {}, Order())
    assert {"- **Changes:** none", "- **Reboots:** none", "- **Removals:** none"} <= set(
        text.splitlines()
    )


def test_a_node_that_failed_is_not_promised_its_plan():
    status = upgrading("a")
    status.fail(Failure("ask", "no answer"))
    text = summary.of_plan("fleet.yaml", [status], {}, Order())
    assert "- **Reboots:** none" in text and "- **Failed:** 1 node" in text and "595" not in text


def test_nodes_that_all_differ_still_fit_and_all_are_accounted_for():
    names = [hashlib.sha256(bytes(number)).hexdigest() * 3 for number in range(1000)]
    fleet = [
        upgrading(name, [f"package{number}"], f"595.{number}", f"{number} " + "語" * 100)
        for number, name in enumerate(names[:600])
    ]
    fleet += [node(name, failure=Failure("probe", name)) for name in names[600:900]]
    order = Order([Wave("wave", [name]) for name in names[:600]])
    text = summary.of_plan("fleet.yaml", fleet, {name: name for name in names[900:]}, order)
    assert MAX_BYTES * 0.9 < len(text.encode()) <= MAX_BYTES < 65536
    opening, *rest = text.split("\n### ")
    for count in ("Reboots:** 600 ", "(600 packages) known so far:** 600 ", "Failed:** 300 "):
        assert count in opening
    sections = dict(each.split("\n", 1) for each in rest)
    for title, total in [
        ("Packages that are removed", 600),
        ("Foreseen for later passes", 600),
        ("Failed or unreachable", 300),
        ("Nodes", 600),
        ("Out of service", 100),
    ]:
        shown = sections[title].count("1 node (")
        assert shown and f"more, about {total - shown} nodes." in sections[title], title
    assert "Wave 1" not in sections["Nodes"] and "Waves 1-600" in sections["Order of turns"]


def test_a_rare_removal_is_listed_before_the_common_ones():
    fleet = [upgrading("a"), upgrading("b"), upgrading("c", ["nvidia-utils-580", "slurmd"])]
    text = summary.of_plan("fleet.yaml", fleet, {}, Order())
    assert "removed\n\n- From 1 node (`c`): `slurmd`\n- From 3 nodes" in text


def test_names_that_are_cut_stay_whole_and_the_rest_are_counted():
    nodes = [f"gpu{number:04}" for number in range(0, 2000, 2)]
    shown, more = re.fullmatch(r"`(.*)` and (\d+) more", quoting.names(nodes, 300)).groups()
    assert len(shown) <= 300 and shown.split(",") == nodes[: 1000 - int(more)]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6))
@example(PIECES)
def test_text_from_nodes_and_users_is_only_ever_code(pieces):
    text = " @evil #123 ".join(["", *pieces]) + "".join(pieces)
    odd = replace(FACTS, host=replace(FACTS.host, os=text))
    fleet = [upgrading("_evil_", [text], text, text), node("b", facts=odd)]
    fleet.append(node("c", failure=Failure(text, text)))
    held = Held(["b"], Finding("rollout.drain", text))
    order = Order([Wave("wave", ["_evil_"], [text])], [held], {text: ["c"]}, unread=[text])
    for markdown in (
        summary.of_plan(text, fleet, {"d": text}, order),
        summary.of_check(text, fleet, {"d": text}, text),
    ):
        outside = prose(markdown)
        assert not re.search("evil|#123|`", outside)
        assert "Out of service1 node" in outside  # nothing before it has swallowed the end
        assert markdown.replace("\n", "").isprintable()


@pytest.mark.parametrize("text", ["run `apply`", "`", "a|b \\", "<b>&amp;", "Größe"])
def test_ordinary_text_reads_as_it_was_written(text):
    [token] = PARSER.parseInline(quoting.code(text))[0].children
    assert (token.type, token.content) == ("code_inline", text)
