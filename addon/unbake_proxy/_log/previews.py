"""Recent pages, held in memory so that the dashboard can show them under each encoding."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from cachetools import FIFOCache

from unbake._for_proxy import ENCODINGS
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import clean_query

MAX_PAGES = 400
MAX_BYTES = 16 * 1024 * 1024
# A body's start is kept with its markup, since stripping that would slow every response. Few are larger.
MAX_PAGE_BYTES = 1024 * 1024
_ROLES = frozenset(("page", "script", "style", "feed", "track"))
# Encodings in which any text can consist of bytes under 128.
_SEVEN_BIT = frozenset(name for name, row in ENCODINGS.items() if row.family in ("escape", "wide"))


class KeptBody(NamedTuple):
    decision: Decision
    body: bytes  # empty for a flagged page that has no preview, which is kept for its query
    url: str
    query: str
    is_markup: bool
    is_private: bool  # kept only because the user asked


class Previews:
    def __init__(self) -> None:
        self.asked_for: frozenset[str] = frozenset()  # the sites whose private pages are kept too
        self._pages: FIFOCache[tuple[str, str, str], KeptBody] = FIFOCache(
            MAX_BYTES, lambda page: len(page.body)
        )
        self._lock = threading.Lock()

    def offer(
        self, decision: Decision, body: bytes, *, url: str, query: str, is_markup: bool, is_private: bool
    ) -> None:
        """Keep a body if its encoding is open to doubt and it is not private, or the user asked for it."""
        if decision.role not in _ROLES:
            return
        site, encoding = decision.site, decision.encoding
        # A page with a true label may be webmail. Under a `leave` pin no label is checked, so any counts.
        is_private = is_private or decision.had_a_sound_label or bool(decision.declared and not encoding)
        is_withheld = is_private and site not in self.asked_for
        if is_withheld or (body.isascii() and encoding not in _SEVEN_BIT):
            if not decision.needs_attention:
                return
            body = b""
        key = (site, decision.path, query)
        with self._lock:
            self._pages.pop(key, None)  # so that it is listed as the newest
            self._pages[key] = KeptBody(decision, body[:MAX_PAGE_BYTES], url, query, is_markup, is_private)
            if len(self._pages) > MAX_PAGES:
                self._pages.popitem()

    def of_site(self, site: str) -> dict[tuple[str, str], KeptBody]:
        """By path and clean query, newest first."""
        with self._lock:
            oldest_first = [page for key, page in self._pages.items() if key[0] == site]
        pages: dict[tuple[str, str], KeptBody] = {}
        for page in reversed(oldest_first):
            query = clean_query(page.query)
            pages.setdefault((page.decision.path, query), page._replace(query=query))
        return pages

    def ask_for(self, site: str) -> None:
        """Keep the site's private and soundly labelled pages too."""
        self.asked_for |= {site}

    def stop_asking_for(self, site: str) -> None:
        self.asked_for -= {site}
        self._drop(lambda page: page.decision.site == site and page.is_private)

    def sites(self) -> set[str]:
        with self._lock:
            return {site for site, _, _ in self._pages} | self.asked_for

    def forget(self, sites: set[str]) -> None:
        self.asked_for -= sites
        self._drop(lambda page: page.decision.site in sites)

    def _drop(self, is_unwanted: Callable[[KeptBody], bool]) -> None:
        with self._lock:
            for key in [key for key, page in self._pages.items() if is_unwanted(page)]:
                del self._pages[key]
