"""The totals and flagged pages of each site, as `sites` and the dashboard list them."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unbake_proxy._log.pins import Pin, PinSet, query_checksum
from unbake_proxy._log.store import AMONG, FLAG_SECONDS, Store


@dataclass(slots=True)
class SiteSummary:
    site: str
    pins: Sequence[Pin]
    last_seen: float = 0.0
    encodings: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)  # responses, ever
    flagged: Counter[str] = field(default_factory=Counter)  # pages that are still flagged

    @property
    def responses(self) -> int:
        return self.actions.total()

    @property
    def changed(self) -> int:
        return self.responses - self.actions["untouched"] - self.actions["observed"]


class FlaggedPage(NamedTuple):
    site: str
    path: str
    query_checksum: int
    flag: str
    pin: str | None  # the pinned encoding that it was read under


def flagged_pages(store: Store, sites: Sequence[str] | None = None) -> list[FlaggedPage]:
    """Newest first. A flag counts only while its page is pinned as it was when the flag was raised."""
    pins, (chosen, values) = PinSet(store.pins()), _among(sites)
    # The + keeps SQLite off the index on time, which rules out few rows.
    query = f"SELECT site, path, query, flag, pin FROM flags WHERE {chosen} AND +time > ? ORDER BY +time DESC"
    pages = map(FlaggedPage._make, store.rows(query, *values, time.time() - FLAG_SECONDS))
    return [page for page in pages if page.pin == _choice_for(page, pins) and not pins.bypasses(page.site)]


def summaries(store: Store, sites: Sequence[str] | None = None) -> list[SiteSummary]:
    """These sites in their order, or else all: those with flagged pages first, then the most recent."""
    pins, (chosen, values) = PinSet(store.pins()), _among(sites)
    by_site: dict[str, SiteSummary] = {}
    for site, encoding, language, action, flag, count, last_seen in store.rows(
        f"SELECT * FROM totals WHERE {chosen}", *values
    ):
        if (summary := by_site.get(site)) is None:
            summary = by_site[site] = SiteSummary(site, pins.on_site(site))
        summary.last_seen = max(summary.last_seen, last_seen)
        summary.actions[action] += count
        if flag:
            summary.flags[flag] += count
        if encoding:
            summary.encodings[encoding] += count
        if language:
            summary.languages[language] += count
    for page in flagged_pages(store, sites):
        if page.site in by_site:
            by_site[page.site].flagged[page.flag] += 1
    if sites is not None:
        return [by_site[site] for site in sites if site in by_site]
    return sorted(by_site.values(), key=lambda summary: (not summary.flagged, -summary.last_seen))


def _among(sites: Sequence[str] | None) -> tuple[str, list[str]]:
    return ("true", []) if sites is None else (f"site {AMONG}", [json.dumps(sites)])


def _choice_for(page: FlaggedPage, pins: PinSet) -> str | None:
    """As `PinSet.find`, for a page whose query is known only by its checksum."""
    for pin in pins.on_site(page.site):
        query = pin.pattern.query
        has_the_query = query is None or query_checksum(query) == page.query_checksum
        if pin.encoding and has_the_query and pin.pattern.covers_page(page.path, query or ""):
            return pin.choice
    return None
