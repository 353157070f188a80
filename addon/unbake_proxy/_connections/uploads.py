"""Streams large uploads, which mitmproxy would hold in memory twice over."""

from collections.abc import Awaitable

from mitmproxy import http

from unbake_proxy._mitmproxy_internals import watch

# Forms are far shorter than this. They stay buffered, so that other addons can read and change them.
_MAX_BUFFERED_BYTES = 1024 * 1024
# An upload of unknown length is streamed if it has not ended after this long.
_WAIT_SECONDS = 1.0


def stream_if_large(flow: http.HTTPFlow) -> Awaitable[None] | None:
    request = flow.request
    # mitmproxy cannot stream a request that an addon has answered, as with a demand for a password.
    if request.stream or flow.response or flow.is_replay or not flow.live:
        return None
    length = request.headers.get("content-length", "")
    if length.isdecimal():
        request.stream = int(length[:20]) > _MAX_BUFFERED_BYTES
    elif "expect" in request.headers:  # The client sends no body until this hook has returned.
        request.stream = True
    else:
        return _stream_unless_it_ends_soon(flow)
    return None


async def _stream_unless_it_ends_soon(flow: http.HTTPFlow) -> None:
    body = watch(flow)
    while not body.is_over and body.size <= _MAX_BUFFERED_BYTES and body.waited < _WAIT_SECONDS:
        await body.wait(_WAIT_SECONDS)
    flow.request.stream = not body.is_over
