"""Which sites are bypassed: neither decrypted, logged nor changed."""

import contextlib

from unbake_proxy._log.pins import PinSet
from unbake_proxy._options import Settings


def is_bypassed(site: str, pins: PinSet, settings: Settings) -> bool:
    """Whether a site ("host:port") has a bypass pin, or is left out by `unbake_only`."""
    return is_any_bypassed({site}, pins, settings)


def is_any_bypassed(sites: set[str], pins: PinSet, settings: Settings) -> bool:
    """The same for one server with several names: its address, and the name that the client asks for."""
    is_chosen = not settings.only or any(only.covers(site) for only in settings.only for site in sites)
    return not is_chosen or any(map(pins.bypasses, sites))


def site_at(host: str, port: int) -> str:
    """A server's address as pins spell it. mitmproxy gives international names decoded."""
    with contextlib.suppress(UnicodeError):
        host = host.encode("idna").decode()
    host = host.lower().rstrip(".")
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
