"""Network addresses."""

import ipaddress
from contextlib import suppress


def ip_address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Give the IP address that a host is written as, or None for a name."""
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def is_loopback(host: str) -> bool:
    """Say whether a host name or address is this machine's own."""
    address = ip_address_of(host)
    return address.is_loopback if address else host == "localhost"
