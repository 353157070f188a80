"""The dashboard at http://unbake.test/, and who may reach it."""

import asyncio
import ipaddress
from collections.abc import Callable

from mitmproxy import http

from unbake_proxy._control.dashboard.pages import HOST, create_app
from unbake_proxy._log.journal import Journal
from unbake_proxy._options import Settings

__all__ = ["HOST", "Dashboard"]


class Dashboard:
    def __init__(self, journal: Callable[[], Journal], settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._app = create_app(journal, settings)

    async def answer(self, flow: http.HTTPFlow) -> None:
        """Answer a request whose destination is our host. None is ever passed on."""
        if not flow.live or flow.response or flow.error:
            return
        audience = self._settings().dashboard
        if audience == "off":
            flow.response = _refusal(404, "The dashboard is off. Set unbake_dashboard=local to turn it on.")
        elif audience == "local" and not _is_loopback(flow.client_conn.peername[0]):
            flow.response = _refusal(
                403, "The dashboard answers only the proxy's own machine, unless unbake_dashboard=all."
            )
        elif flow.request.pretty_host.lower() != HOST:
            flow.response = _refusal(421, f"The Host header must be {HOST}.")
        else:
            flow.response = await asyncio.to_thread(self._serve, flow.request)

    def _serve(self, request: http.Request) -> http.Response:
        """mitmproxy's WSGI adapter waits on the event loop from its thread, which can hang a shutdown."""
        answer = self._app.test_client(use_cookies=False).open(
            request.path,
            method=request.method,
            base_url=f"http://{HOST}",
            headers=list(request.headers.items()),  # type: ignore[no-untyped-call]
            data=request.raw_content,
            buffered=True,
        )
        return http.Response.make(answer.status_code, answer.data, dict(answer.headers))


def _is_loopback(address: str) -> bool:
    # A dual-stack socket gives IPv4 clients as ::ffff:127.0.0.1.
    return ipaddress.ip_address(address.removeprefix("::ffff:").partition("%")[0]).is_loopback


def _refusal(status: int, message: str) -> http.Response:
    return http.Response.make(status, message, {"Content-Type": "text/plain; charset=utf-8"})
