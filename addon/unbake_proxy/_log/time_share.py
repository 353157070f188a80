"""Limits the work that only serves the log, such as naming a page's language, to a share of the clock."""

import contextlib
import time
from collections.abc import Iterator

_SHARE = 0.003
# Unused time is saved up to this much, which covers some hundred pages at once.
_MOST_SAVED_SECONDS = 0.2


class TimeShare:
    def __init__(self) -> None:
        self._seconds = _MOST_SAVED_SECONDS
        self._updated = time.monotonic()

    def is_left(self) -> bool:
        now = time.monotonic()
        self._seconds = min(self._seconds + (now - self._updated) * _SHARE, _MOST_SAVED_SECONDS)
        self._updated = now
        return self._seconds > 0

    @contextlib.contextmanager
    def spent(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        # Loading a table, or one huge page, must not silence the next minutes.
        self._seconds -= min(time.thread_time() - started, _MOST_SAVED_SECONDS / 40)
