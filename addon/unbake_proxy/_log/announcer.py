"""One line of mitmproxy's log for each decision."""

import logging
import time

from mitmproxy import ctx

logger = logging.getLogger(__name__)

# mitmproxy shows each log record to every addon, which costs more than the decision did. So past this many
# lines in a period, which a person's browsing seldom reaches, the rest of the period's lines share a record.
_SINGLE_LINES = 10
_PERIOD_SECONDS = 0.25


class Announcer:
    def __init__(self) -> None:
        self._period_end = 0.0
        self._said = 0
        self._waiting: list[str] = []

    def say(self, line: str) -> None:
        if self._waiting:
            self._waiting.append(line)
            return
        now = time.monotonic()
        if now >= self._period_end:
            self._period_end, self._said = now + _PERIOD_SECONDS, 0
        self._said += 1
        if self._said <= _SINGLE_LINES:
            logger.info(line)
        else:
            self._waiting.append(line)
            ctx.master.event_loop.call_later(self._period_end - now, self.flush)

    def flush(self) -> None:
        lines, self._waiting = self._waiting, []
        if lines:
            logger.info("\n".join(lines))
