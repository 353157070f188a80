"""Runs the plans for large bodies in a thread, so that no page stalls the others."""

import asyncio
import sys
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

# The event loop needs the GIL back after each of a request's dozens of system calls, and by default it waits
# 5 ms for it each time.
_SWITCH_SECONDS = 0.0002


class LongWork:
    def __init__(self) -> None:
        self._running = 0
        self._usual_switch_seconds = sys.getswitchinterval()

    async def run(self, work: Callable[[], Result]) -> Result:
        self._running += 1
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            return await asyncio.to_thread(work)
        finally:
            self._running -= 1
            if not self._running:
                sys.setswitchinterval(self._usual_switch_seconds)
