"""The dashboard, at http://unbake.test/ and at an address of its own, and who may reach it."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

import flask
from flask.typing import ResponseReturnValue
from mitmproxy import addonmanager, connection, ctx, http
from mitmproxy.proxy import server_hooks

from unbake_proxy._dashboard.listener import Listener, is_loopback, parse_address
from unbake_proxy._dashboard.pages import HOST, create_app
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import Settings

__all__ = ["HOST", "Dashboard"]

_OPTION = "unbake_dashboard_address"
# The wait for the event loop to take a new mode. It is bounded, since the loop may be ending.
_LOOP_SECONDS = 5.0
_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8"}
_IS_OFF = "The dashboard is off. Set unbake_dashboard=local to turn it on."
_IS_LOCAL = "The dashboard answers only the proxy's own machine, unless unbake_dashboard=all."


class Dashboard:
    def __init__(self, site_log: Callable[[], SiteLog], settings: Callable[[], Settings]) -> None:
        self._site_log, self._settings = site_log, settings
        self._app = create_app(site_log, settings, self._set_mode)
        self._address: tuple[str, int] | None = None
        self._listener: Listener | None = None
        # The proxy's own connections to the listener on behalf of other machines, by their source port.
        self._relayed: WeakValueDictionary[int, connection.Server] = WeakValueDictionary()

    @property
    def url(self) -> str:
        """Its own address if it has one, else the one that works through the proxy."""
        return self._listener.url if self._listener else f"http://{HOST}/"

    def load(self, loader: addonmanager.Loader) -> None:
        loader.add_option(
            _OPTION,
            str,
            "",
            "Also serve the dashboard at this loopback address, such as 8081 or 127.0.0.1:8081."
            " Reverse mode needs one. Port 0 takes any that is free.",
        )

    def configure(self) -> None:
        """Raises ValueError for an address that is bad or taken, and then keeps the one it had."""
        try:
            address = parse_address(getattr(ctx.options, _OPTION))
            if address == self._address:
                return
            listener = Listener(address, self._direct_app()) if address else None
        except (ValueError, OSError) as error:
            raise ValueError(f"{_OPTION}: {getattr(error, 'strerror', error)}") from None
        self.done()
        self._address, self._listener = address, listener

    def done(self) -> None:
        if self._listener:
            self._listener.close()
        self._address = self._listener = None

    def server_connected(self, data: server_hooks.ServerConnectionHookData) -> None:
        """A client of the proxy can ask it for any address, ours too, and would then seem to be local."""
        server = data.server
        is_ours = self._listener and server.peername and server.peername[1] == self._listener.port
        if is_ours and server.sockname and not is_loopback(data.client.peername[0]):
            self._relayed[server.sockname[1]] = server

    async def answer(self, flow: http.HTTPFlow) -> None:
        """Answer a request whose destination is our host. None is ever passed on."""
        if not flow.live or flow.response or flow.error:
            return
        if refusal := self._refusal(is_local=is_loopback(flow.client_conn.peername[0])):
            flow.response = http.Response.make(*refusal, _PLAIN_TEXT)
        elif flow.request.pretty_host.lower() != HOST:
            flow.response = http.Response.make(421, f"The Host header must be {HOST}.", _PLAIN_TEXT)
        else:
            flow.response = await asyncio.to_thread(self._serve, flow.request)

    def _refusal(self, *, is_local: bool) -> tuple[int, str] | None:
        audience = self._settings().dashboard
        if audience == "off":
            return 404, _IS_OFF
        return (403, _IS_LOCAL) if audience == "local" and not is_local else None

    def _serve(self, request: http.Request) -> http.Response:
        """mitmproxy's WSGI adapter waits on the event loop from its thread, which can hang a shutdown."""
        answer = self._app.test_client(use_cookies=False).open(
            request.path,
            method=request.method,
            base_url=f"http://{HOST}",
            headers=[field for field in request.headers.items() if field[0].lower() != "host"],  # type: ignore[no-untyped-call]
            data=request.raw_content,
            buffered=True,
        )
        return http.Response.make(answer.status_code, answer.data, dict(answer.headers))

    def _direct_app(self) -> flask.Flask:
        app = create_app(self._site_log, self._settings, self._set_mode)

        @app.before_request
        def admit() -> ResponseReturnValue | None:
            if refusal := self._refusal(
                is_local=int(flask.request.environ["REMOTE_PORT"]) not in self._relayed
            ):
                return refusal[1], refusal[0], _PLAIN_TEXT
            hosts = self._listener.hosts if self._listener else ()
            if flask.request.headers.get("Host", "").lower() not in hosts:
                return f"The Host header must be {' or '.join(hosts)}.", 421, _PLAIN_TEXT
            return None

        return app

    def _set_mode(self, mode: str) -> None:
        """For the dashboard's threads. Options belong to the event loop."""

        async def update() -> None:
            ctx.options.update(unbake_mode=mode)  # type: ignore[no-untyped-call]

        asyncio.run_coroutine_threadsafe(update(), ctx.master.event_loop).result(_LOOP_SECONDS)
