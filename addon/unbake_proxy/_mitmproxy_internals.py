"""See how much of a body has arrived while the `responseheaders` hook is still open.

mitmproxy makes an addon choose between buffering and streaming before it shows any of the body, and the
headers leave as soon as streaming is chosen. But it goes on reading while a hook waits, and queues what it
reads. We put a queue that tells us of each event in the place of that private one. Its events and their order
stay as they are. If the queue cannot be found, `watch` returns None.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.proxy.layers.http import (  # type: ignore[attr-defined]
    HttpLayer,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseProtocolError,
)


class Arrivals(deque[object]):
    def __init__(self, queued: Iterable[object]) -> None:
        super().__init__()
        self.size = 0
        self.is_whole = False
        self.has_failed = False
        self._since = time.monotonic()
        self._news: asyncio.Future[None] | None = None
        self._seen = 0
        for event in queued:
            self.append(event)

    def append(self, event: object) -> None:
        super().append(event)
        if isinstance(event, ResponseData):
            if not self.size:
                self._since = time.monotonic()
            self.size += len(event.data)
        elif isinstance(event, ResponseEndOfMessage):
            self.is_whole = True
        elif isinstance(event, RequestProtocolError | ResponseProtocolError):
            self.has_failed = True
        self._wake()

    @property
    def is_over(self) -> bool:
        return self.is_whole or self.has_failed

    @property
    def waited(self) -> float:
        """Seconds since the first byte or, until there is one, since the headers."""
        return time.monotonic() - self._since

    def body(self) -> bytes:
        return b"".join(event.data for event in self if isinstance(event, ResponseData))

    async def wait(self, patience: float | None = None) -> None:
        """Return once something has come since the last call, or when `waited` reaches `patience`."""
        if len(self) == self._seen:
            loop = asyncio.get_running_loop()
            self._news = loop.create_future()
            timer = None if patience is None else loop.call_later(patience - self.waited, self._wake)
            await self._news
            if timer:
                timer.cancel()
        self._seen = len(self)

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)


def watch(flow: http.HTTPFlow) -> Arrivals | None:
    try:
        handler = ctx.master.addons.lookup["proxyserver"].connections[flow.client_conn.id]
        stream = _find_stream(handler.layer.context, flow)
        stream._paused_event_queue = arrivals = Arrivals(stream._paused_event_queue)
    except (AttributeError, KeyError):
        return None
    return arrivals


def _find_stream(context: Any, flow: http.HTTPFlow) -> Any:
    for layer in context.layers[::-1]:
        if isinstance(layer, HttpLayer):
            for stream in layer.streams.values():
                if getattr(stream, "flow", None) is flow:
                    return stream
                # A CONNECT tunnel has layers of its own.
                is_tunnel = stream.child_layer and stream.context is not context
                if is_tunnel and (found := _find_stream(stream.context, flow)):
                    return found
            break
    return None
