"""The dashboard, served through the proxy at http://unbake.test/, and at an address of its own if asked."""

import asyncio
import functools
from pathlib import Path

import flask
from flask.typing import ResponseReturnValue
from mitmproxy import ctx, exceptions, http

from unbake_proxy._connections.clients import is_loopback
from unbake_proxy._dashboard import access
from unbake_proxy._dashboard.listener import Listener, parse_address
from unbake_proxy._dashboard.pages import create_app
from unbake_proxy._options import DASHBOARD_HOST, Current

_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8"}
_IS_OFF = "The dashboard is off. Set unbake_dashboard=local to turn it on."
_IS_LOCAL = "The dashboard answers only the proxy's own machine, unless unbake_dashboard=all."


class Dashboard:
    def __init__(self, current: Current) -> None:
        self._current = current
        self._app = create_app(current)
        self._app.before_request(self._refuse_if_off)
        access.lock(self._app, lambda: self._secret)
        self._address: tuple[str, int] | None = None
        self._listener: Listener | None = None

    @property
    def url(self) -> str:
        """The dashboard's own address if it has one, else the proxy's. It holds no secret."""
        return self._listener.url if self._listener else f"http://{DASHBOARD_HOST}/"

    @property
    def link(self) -> str:
        """The URL that unlocks the dashboard, or "off". Show it to the user alone."""
        return "off" if self._current.settings.dashboard == "off" else f"{self.url}?token={self._secret}"

    @property
    def proxy_link(self) -> str:
        """The same link for a browser that uses the proxy."""
        return f"http://{DASHBOARD_HOST}/?token={self._secret}"

    @functools.cached_property
    def _secret(self) -> str:
        return access.load_secret(Path(ctx.options.confdir).expanduser())

    def listen_at(self, typed: str) -> None:
        """Raises ValueError for an address that is bad or taken, and then keeps the one it had."""
        try:
            address = parse_address(typed)
            if address == self._address:
                return
            listener = Listener(address, self._app) if address else None
        except (ValueError, OSError) as error:
            raise ValueError(f"unbake_dashboard_address: {getattr(error, 'strerror', error)}") from None
        self.done()
        self._address, self._listener = address, listener

    def done(self) -> None:
        if self._listener:
            self._listener.close()
        self._address = self._listener = None

    def serves(self, flow: http.HTTPFlow) -> bool:
        """Whether a request is for the dashboard. It may hold the secret, so it must go no further."""
        request, listener = flow.request.data, self._listener
        host = request.host.lower()
        return host == DASHBOARD_HOST or (listener is not None and (host, request.port) in listener.addresses)

    async def answer(self, flow: http.HTTPFlow) -> None:
        """Answer a request that `serves` accepts, and keep it from the addons after ours."""
        if flow.live and not flow.response and not flow.error:
            if self._current.settings.dashboard == "local" and not is_loopback(flow.client_conn.peername[0]):
                flow.response = http.Response.make(403, _IS_LOCAL, _PLAIN_TEXT)
            else:
                # mitmproxy's own WSGI adapter waits on the event loop, which can hang a shutdown.
                flow.response = await asyncio.to_thread(self._call_app, flow.request)
        raise exceptions.AddonHalt

    def _call_app(self, request: http.Request) -> http.Response:
        path, _, query = request.data.path.decode("latin-1").partition("?")
        environ = {
            "wsgi.url_scheme": "http",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "HTTP_HOST": (request.host_header or DASHBOARD_HOST).lower(),
            "HTTP_ORIGIN": request.headers.get("Origin", ""),
            "HTTP_COOKIE": "; ".join(request.headers.get_all("Cookie")),
            "SERVER_NAME": request.host,
            "SERVER_PORT": str(request.port),
        }
        answer = flask.Response.from_app(self._app, environ, buffered=True)
        return http.Response.make(answer.status_code, answer.data, dict(answer.headers))

    def _refuse_if_off(self) -> ResponseReturnValue | None:
        return (_IS_OFF, 404, _PLAIN_TEXT) if self._current.settings.dashboard == "off" else None
