"""Facts that an earlier release saved lack every later probe section, and plan as they did."""

from tests.compatibility.comparing import operations
from tests.compatibility.releases import copy_case, read, recorded


@recorded("nodes/*/", "case")
def test_they_plan_as_they_did(case, replay, tmp_path):
    copy_case(case, tmp_path)
    plan = read(case / "plan.json")
    document = replay(plan)["json"]
    assert operations(document) == operations(plan["json"])
    for node in document["nodes"].values():
        assert node["versions"]["os"] and node["versions"]["kernel"]
