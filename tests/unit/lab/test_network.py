from ipaddress import IPv4Network

from lab.network import is_on_link

HEADER = "Iface Destination Gateway Flags RefCnt Use Metric Mask\n"
DEFAULT = "eth0 00000000 010200C0 0003 0 0 0 00000000\n"


def test_a_lab_is_not_used_if_its_addresses_would_follow_the_default_route():
    subnet = IPv4Network("10.89.0.0/24")
    assert not is_on_link(subnet, HEADER + DEFAULT)
    assert is_on_link(subnet, HEADER + DEFAULT + "podman1 0000590A 00000000 0001 0 0 0 00FFFFFF\n")
