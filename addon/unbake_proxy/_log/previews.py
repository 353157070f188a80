"""The start of recent pages, held in memory so that the dashboard can show them under each encoding."""

import re
import threading
from collections import OrderedDict
from collections.abc import Container
from typing import NamedTuple

import unbake
from unbake._encodings.decoders import decode_as
from unbake._web.markup import visible_text

# At most 25 MB in all.
MAX_PAGES = 400
MAX_PAGE_BYTES = 64 * 1024
# Of a longer page, the part kept for its title. The rest is taken from where its text starts.
_HEAD_BYTES = 8 * 1024
_NOT_ASCII = re.compile(rb"[\x80-\xff\x1b]")
_MAX_READINGS = 6
_TITLE_CHARACTERS = 120
_TEXT_CHARACTERS = 280


class Reading(NamedTuple):
    """A page under one encoding."""

    encoding: str
    probability: float
    title: str
    text: str


class Preview(NamedTuple):
    body: bytes
    is_markup: bool
    url: str
    named: tuple[str | None, ...]  # the encodings that were chosen and declared

    def readings(self) -> list[Reading]:
        """The page under each leading candidate that gives another text."""
        rows = unbake.explain(self.body, url=self.url).rows
        probabilities = {row.encoding: row.probability for row in rows}
        chosen, *declared = self.named
        ranked = [row.encoding for row in rows]
        readings: dict[str, Reading] = {}
        for encoding in filter(None, (chosen, *ranked[:1], *declared, *ranked)):
            page = decode_as(self.body, encoding)
            if page not in readings:
                readings[page] = Reading(
                    encoding, probabilities.get(encoding, 0), *self._title_and_text(page)
                )
            if len(readings) == _MAX_READINGS:
                break
        return list(readings.values())

    def _title_and_text(self, page: str) -> tuple[str, str]:
        title = ""
        if self.is_markup:
            if found := re.search(r"(?i)<title[^<>]*+>([^<]*+)", page):
                title = visible_text(found[1], _TITLE_CHARACTERS)
                page = page[found.end() :]
            page = visible_text(page, len(page))
        # Start a few words before the first character that the encodings can disagree on.
        telling = re.search(r"[^\x00-\x7f]", page)
        start = page.rfind(" ", 0, max(telling.start() - 30, 0)) + 1 if telling else 0
        return title, page[start : start + _TEXT_CHARACTERS]


class Previews:
    def __init__(self) -> None:
        self._pages: OrderedDict[tuple[str, str], Preview] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, site: str, path: str, preview: Preview) -> None:
        if len(preview.body) > MAX_PAGE_BYTES:
            preview = preview._replace(body=_abridged(preview.body))
        with self._lock:
            self._pages[site, path] = preview
            self._pages.move_to_end((site, path))
            if len(self._pages) > MAX_PAGES:
                self._pages.popitem(last=False)

    def of_site(self, site: str) -> dict[str, Preview]:
        """By path, newest first."""
        with self._lock:
            return {path: page for (owner, path), page in reversed(self._pages.items()) if owner == site}

    def keep_only(self, sites: Container[str]) -> None:
        with self._lock:
            for key in [key for key in self._pages if key[0] not in sites]:
                del self._pages[key]


def _abridged(body: bytes) -> bytes:
    start = body[:MAX_PAGE_BYTES]
    if not start.isascii() or not (telling := _NOT_ASCII.search(body)) or telling.start() < _HEAD_BYTES:
        return start
    line = max(body.rfind(b">", 0, telling.start()) + 1, telling.start() - 1024)
    # The head is cut anywhere, so close what it may have left open.
    return (body[:_HEAD_BYTES] + b"></script></style>" + body[line : line + MAX_PAGE_BYTES])[:MAX_PAGE_BYTES]
