"""Which addresses belong to the public internet."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# Global to some versions of Python, yet clouds serve a machine's own secrets there.
PLATFORM_NETWORKS = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        if inner := _carried_by(parsed):
            return is_public(str(inner))
        return parsed in GLOBAL_UNICAST and parsed.is_global
    special = parsed.is_multicast or any(parsed in network for network in PLATFORM_NETWORKS)
    return parsed.is_global and not special


def _carried_by(address: IPv6Address) -> IPv4Address | None:
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour
