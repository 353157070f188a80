"""Name the language of logged pages, as far as time allows."""

import time

import unbake

# The language costs many times the encoding and only serves the log, so it gets this share of the clock.
_SHARE_OF_TIME = 0.002
# Unused time is saved up to this much, which covers a hundred pages or more at once.
_MOST_SAVED_SECONDS = 0.08


class LanguageBudget:
    def __init__(self) -> None:
        self._seconds = _MOST_SAVED_SECONDS
        self._updated = time.monotonic()

    def language_of(self, detection: unbake.Detection) -> str | None:
        """None also where a flood of pages has used the time up."""
        now = time.monotonic()
        self._seconds = min(self._seconds + (now - self._updated) * _SHARE_OF_TIME, _MOST_SAVED_SECONDS)
        self._updated = now
        if self._seconds <= 0:
            return None
        started = time.thread_time()
        language = detection.language
        # One huge page must not silence the next minutes.
        self._seconds -= min(time.thread_time() - started, _MOST_SAVED_SECONDS / 10)
        return language
