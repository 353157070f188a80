"""Lets a response that streams at once be logged by its text all the same."""

import asyncio
from collections.abc import Callable

# An endless response is logged after this long.
_LISTEN_SECONDS = 3.0


class Tap:
    """A mitmproxy `stream` callable that changes nothing, and hands the body's start to `report`, once."""

    def __init__(self, max_bytes: int, report: Callable[[bytes, bool], None]) -> None:
        self._room = max_bytes
        self._report: Callable[[bytes, bool], None] | None = report
        self._chunks: list[bytes] = []
        self._timer = asyncio.get_running_loop().call_later(_LISTEN_SECONDS, self._finish)

    def __call__(self, chunk: bytes) -> bytes:
        if self._report:
            self._chunks.append(chunk)
            self._room -= len(chunk)
            if not chunk or self._room < 0:
                self._finish(is_whole=not chunk)
        return chunk

    def _finish(self, *, is_whole: bool = False) -> None:
        self._timer.cancel()
        report, start = self._report, b"".join(self._chunks)
        self._report, self._chunks = None, []
        if report:
            report(start, is_whole)
