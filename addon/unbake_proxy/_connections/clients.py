"""Keeps the proxy to this machine, unless the user has named an address for it to listen on.

A client of the proxy can reach whatever this machine can, its loopback-only services included.
"""

import contextlib
import ipaddress
import logging

import psutil
from mitmproxy import connection, ctx
from mitmproxy.proxy.mode_specs import ProxyMode

logger = logging.getLogger(__name__)

# WireGuard admits only those who hold its key. The other two capture this machine's own traffic.
_CLOSED_MODES = ("wireguard", "local", "tun")


def is_loopback_only(mode: ProxyMode) -> bool:
    """Whether anyone could use a server of this mode, and the user has named no address for it."""
    return mode.type_name not in _CLOSED_MODES and not mode.listen_host(ctx.options.listen_host)


def is_loopback(address: str) -> bool:
    # A dual-stack socket gives IPv4 clients as ::ffff:127.0.0.1.
    return ipaddress.ip_address(address.removeprefix("::ffff:").partition("%")[0]).is_loopback


def is_own(client: connection.Client) -> bool:
    """Whether a process of our own user holds the other end of a loopback connection."""
    us, wanted = psutil.Process(), [client.peername[:2], client.sockname[:2]]
    for process in (*us.children(recursive=True), *psutil.process_iter()):  # the likeliest first
        with contextlib.suppress(psutil.Error):
            for link in process.net_connections("tcp") if process.username() == us.username() else ():
                ends = [(end[0].removeprefix("::ffff:"), end[1]) for end in (link.laddr, link.raddr) if end]
                if ends == wanted:
                    return True
    return False


def refuse_if_remote(client: connection.Client) -> None:
    """mitmproxy opens its port on every address before it loads a script, so we turn clients away."""
    address = client.peername[0]
    if is_loopback_only(client.proxy_mode) and not is_loopback(address):
        client.error = "unbake serves only this machine"
        logger.warning(
            f"unbake: refused a client at {address}. To serve other machines, name the address to listen on:"
            " --listen-host ADDRESS, or --listen-host 0.0.0.0 for all."
        )
