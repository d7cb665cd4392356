"""A node's `intent` changes with what the node is to be, and with nothing else."""

from typing import Annotated

import pytest
from pydantic import Field

from provisioner.components.driver.settings import Driver
from provisioner.components.node import Node
from provisioner.components.subscription.settings import Rhel
from provisioner.inventory.load import load
from provisioner.model.section import NotIntent, Section

# How the digests begin that release d3f59af gave, and so left in nodes' journals.
RELEASED = {
    "{}": "5a2362c8726a2673",
    "{pin: false}": "6b9fd8731338ee61",
    "{kernel: {args: [a=1], iommu: true}}": "b5629ca0c41d6c8f",
    "{driver: {owner: external}}": "46d433c777f91221",
    "{rhel: {release: '9.6'}, rocky: {vault: false}}": "5afa309b2c9ed9dd",
    "{repositories: {epel: {url: 'https://m/epel'}}}": "0e7417be89ae2bb5",
}


@pytest.fixture
def intent_of(tmp_path):
    def read(settings, group="{}"):
        path = tmp_path / "inventory.yaml"
        path.write_text(
            'defaults: {driver: {version: "580"}}\n'
            f"groups: {{g: {group}}}\n"
            f'nodes: {{"a[1:2]": {{group: g}}, a1: {settings}}}\n'
        )
        return load(path).nodes["a1"].intent

    return read


@pytest.mark.parametrize(("settings", "digest"), RELEASED.items())
def test_a_released_digest_is_kept_whichever_layer_has_the_settings(intent_of, settings, digest):
    assert intent_of(settings).startswith(digest)
    assert intent_of("{}", group=settings).startswith(digest)


@pytest.mark.parametrize(
    "settings",
    [
        "{pin: true, kernel: {upgrade: if-needed, args: []}, rocky: {vault: auto}, rhel: {}}",
        "{address: b, ssh: {user: c}, gpus: {count: 2}, reboot_timeout: 1h}",
        "{rhel: {org: '1', activation_key: {env: A}}, secure_boot: {mok_password: {env: B}}}",
        "{repositories: {cuda: {key: 'https://m/key'}}, proxy: {url: 'http://p'}}",
    ],
)
def test_defaults_and_settings_that_opt_out_do_not_count(intent_of, settings):
    assert intent_of(settings) == intent_of("{}")


def test_a_setting_that_a_nearer_layer_takes_back_does_not_count(intent_of):
    taken_back = intent_of("{kernel: {upgrade: if-needed}}", group="{kernel: {upgrade: never}}")
    assert taken_back == intent_of("{}")


class Power(Section):
    limit: int | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    timeout: Annotated[int, NotIntent] = Field(default=5, description="It opts out.")


class LaterDriver(Driver):
    firmware: bool = True
    note: Annotated[str, NotIntent] = ""


class LaterRhel(Rhel):
    pool: str = ""


class LaterNode(Node):
    """A node of a later release, which has more settings."""

    driver: LaterDriver = LaterDriver()
    rhel: LaterRhel = LaterRhel()
    ecc: bool = True
    power: Power = Power()
    optional_power: Power | None = None


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ecc": True, "power": {"limit": None, "labels": {}}, "driver": {"firmware": True}},
        {"power": {"timeout": 9}},
        {"driver": {"note": "opts out"}},
    ],
)
def test_new_settings_change_no_digest_until_one_that_counts_is_used(settings):
    assert LaterNode(name="a", **settings).intent == Node(name="a").intent


def test_a_new_setting_counts_wherever_it_is():
    uses = [
        {},
        {"ecc": False},
        {"power": {"limit": 300}},
        {"power": {"limit": 400}},
        {"power": {"labels": {"a": "b"}}},
        {"optional_power": {}},
        {"driver": {"firmware": False}},
        {"rhel": {"pool": "gpu"}},
    ]
    assert len({LaterNode(name="a", **settings).intent for settings in uses}) == len(uses)
