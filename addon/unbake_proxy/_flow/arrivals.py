"""See how much of a body has arrived while the `responseheaders` hook is still open.

mitmproxy makes an addon choose between buffering and streaming before it shows any of the body, and the
headers leave as soon as streaming is chosen. But it goes on reading while a hook waits, and queues what it
reads. Looking at that queue tells a quick page from a slow one. This is the only use of mitmproxy's
internals, and it changes nothing in them: if the queue cannot be found, `watch` returns None.
"""

import asyncio
import itertools
import time
from collections.abc import Sequence
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.proxy.layers.http import (  # type: ignore[attr-defined]
    HttpLayer,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseProtocolError,
)

# A page is slow when it is not whole this long after its first byte. A shorter wait would stream pages that
# are only far away; a longer one shows as a blank window.
_PATIENCE_SECONDS = 0.8
# Nothing signals an arrival, so we poll: at first on every turn of the event loop, then ever more lazily.
_FIRST_POLLS_SECONDS = (0, 0, 0, 0.001, 0.001, 0.002, 0.004)
_LATER_POLLS_SECONDS = 0.01


class Arrivals:
    def __init__(self, queue: Sequence[object]) -> None:
        self._queue = queue
        self._events_seen = 0
        self._chunks: list[bytes] = []
        self.size = 0
        self.is_whole = False
        self.has_failed = False

    def body(self) -> bytes:
        return b"".join(self._chunks)

    async def wait(self, max_bytes: int, deadline: float) -> None:
        """Return once the body has ended, is slow or is too large to hold, or at the monotonic deadline."""
        polls = itertools.chain(_FIRST_POLLS_SECONDS, itertools.repeat(_LATER_POLLS_SECONDS))
        size_before, patience, nap = self.size, _PATIENCE_SECONDS, 0.0
        while True:
            self._collect()
            if self.is_whole or self.has_failed or self.size > max_bytes:
                return
            if self.size > size_before:
                # Naps and not the clock are counted, so that a busy proxy does not blame the server.
                patience -= nap
            if patience <= 0 or time.monotonic() >= deadline:
                return
            await asyncio.sleep(nap := next(polls))

    def _collect(self) -> None:
        for position in range(self._events_seen, len(self._queue)):
            event = self._queue[position]
            if isinstance(event, ResponseData):
                self._chunks.append(event.data)
                self.size += len(event.data)
            elif isinstance(event, ResponseEndOfMessage):
                self.is_whole = True
            elif isinstance(event, RequestProtocolError | ResponseProtocolError):
                self.has_failed = True
        self._events_seen = len(self._queue)


def watch(flow: http.HTTPFlow) -> Arrivals | None:
    try:
        handler = ctx.master.addons.lookup["proxyserver"].connections[flow.client_conn.id]
        return Arrivals(_find_stream(handler.layer.context, flow)._paused_event_queue)
    except (AttributeError, KeyError):
        return None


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
