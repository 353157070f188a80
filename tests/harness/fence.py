"""A mitmproxy script that lets a proxy under test reach the given loopback ports and nothing else.

Browsers make requests of their own. Names under `.test` stand for 127.0.0.1. So do those under `scenes_test`
in a country's domain, which no one can register. `nowhere.test` has no address.
"""

import re
import socket
from collections.abc import Sequence
from typing import Any

from mitmproxy import addonmanager, ctx
from mitmproxy.proxy import server_hooks

_OURS = re.compile(r"127\.0\.0\.1|.*\.test|.*\.scenes_test\.[a-z]{2}")


def load(loader: addonmanager.Loader) -> None:
    loader.add_option("fence_ports", Sequence[str], [], "The loopback ports that the proxy may connect to.")


def server_connect(data: server_hooks.ServerConnectionHookData) -> None:
    host, port = data.server.address or ("", 0)
    if str(port) not in ctx.options.fence_ports or not _OURS.fullmatch(host):
        data.server.error = "only the test's own servers may be reached"


def _look_up(host: str, *details: Any, **more: Any) -> Any:
    if host == "nowhere.test":
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return _system_look_up("127.0.0.1" if _OURS.fullmatch(str(host)) else host, *details, **more)


_system_look_up = socket.getaddrinfo
socket.getaddrinfo = _look_up  # type: ignore[assignment]
