"""Versions of packages sort as the node's package manager sorts them."""

import shutil
import subprocess

from hypothesis import example, given
from hypothesis import strategies as st

from provisioner.packaging.versions import deb_order, rpm_order
from tests.beds import missing

PART = r"[0-9][019ael._~^+]{0,5}"
RPM_VERSIONS = st.from_regex(rf"([13]:)?{PART}-{PART}", fullmatch=True)


@given(RPM_VERSIONS, RPM_VERSIONS)
@example("3:580.95.05-1.el9", "3:580.95.05-1.1.el9")
@example("1.18.0~rc.1-1", "1.18.0-1")
@example("1.0-1", "1.0^1-1")
def test_rpms_sort_as_rpm_sorts_them(first, second):
    if not shutil.which("rpm"):
        missing("no rpm to compare with")
    comparison = f"%{{lua:print(rpm.ver('{first}') < rpm.ver('{second}'))}}"
    is_older = subprocess.check_output(["rpm", "--eval", comparison], text=True) == "true\n"
    assert (rpm_order(first) < rpm_order(second)) == is_older


def test_a_version_against_debians_policy_is_still_sorted():
    assert deb_order("2.15-6.8.0_90") < deb_order("2.15-6.8.0_100")
