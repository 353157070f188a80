"""mitmproxy's list of flows: a bound on its size, and the decision for the flow in focus."""

import time
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.flow import Flow

from unbake._for_proxy import printable

# A flow's objects, headers and connections, without its bodies.
_BYTES_PER_FLOW = 10_000
_OUR_MARKS = (":pencil2:", ":question:")  # on the flows that unbake changed or flagged


def has_console() -> bool:
    return "console.command" in ctx.master.commands.commands


class FlowList:
    def __init__(self) -> None:
        self._started = time.time()
        self._size_when_trimmed = 0
        self._shown: object = None

    def show_decision(self) -> None:
        """The console has a flow's comment only on its third tab, so we put it in the status bar."""
        flow = ctx.master.addons.get("view").focus.flow if has_console() else None  # type: ignore[no-untyped-call]
        shown, self._shown = self._shown, flow and (flow.id, flow.comment, flow.live)
        if flow and self._shown != shown and "unbake: " in flow.comment:
            from mitmproxy.tools.console.signals import status_message

            status_message.send(message=printable(flow.comment.rpartition("unbake: ")[2]), expire=10)

    def trim(self, megabytes: int) -> None:
        """Drop the oldest flows past the bound, but none that is open, in focus, marked or from a file."""
        view: Any = ctx.master.addons.get("view")  # type: ignore[no-untyped-call]
        if not megabytes or view is None or view.store_count() == self._size_when_trimmed:
            return
        room = megabytes * 1_000_000
        for flow in reversed(view.resolve("@all")):
            is_our_mark = flow.marked in _OUR_MARKS and "unbake" in flow.metadata
            is_spared = flow.live or (flow.marked and not is_our_mark) or flow is view.focus.flow
            if is_spared or flow.timestamp_created < self._started:
                continue
            room -= _size(flow)
            if room < 0:
                view.remove([flow])  # The console would announce the removal of several at once.
        self._size_when_trimmed = view.store_count()


def _size(flow: Flow) -> int:
    if isinstance(flow, http.HTTPFlow):
        bodies = [message.raw_content or b"" for message in (flow.request, flow.response) if message]
        messages = flow.websocket.messages if flow.websocket else []
    else:
        bodies, messages = [], getattr(flow, "messages", [])
    return _BYTES_PER_FLOW + sum(map(len, bodies)) + sum(len(message.content) for message in messages)
