"""The totals of each site, as `sites` and the dashboard list them."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unbake_proxy._log.pins import LEAVE, Pin, PinSet
from unbake_proxy._log.store import AMONG, FLAG_SECONDS, Store

# Takes `flags_expired_at()`. Few flags have expired, so the + keeps SQLite from using the index to find them.
OPEN_FLAGS = "flags WHERE +time > ? AND NOT is_answered"


@dataclass(slots=True)
class SiteSummary:
    site: str
    pins: Sequence[Pin]
    last_seen: float = 0.0
    encodings: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    overruled: Counter[str] = field(default_factory=Counter)  # of `languages`, those from wrong guesses
    actions: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)  # responses, ever
    flagged: Counter[str] = field(default_factory=Counter)  # pages that are still flagged

    @property
    def likely_languages(self) -> Counter[str]:
        return self.languages - self.overruled

    @property
    def responses(self) -> int:
        return self.actions.total()

    @property
    def changed(self) -> int:
        return self.responses - self.actions["untouched"] - self.actions["observed"]


class FlaggedPage(NamedTuple):
    path: str
    query_checksum: int
    flag: str
    is_by_pin: bool


def flags_expired_at() -> float:
    return time.time() - FLAG_SECONDS


def flagged_pages(store: Store, site: str, limit: int) -> list[FlaggedPage]:
    """Newest first."""
    query = f"SELECT path, query, flag, is_by_pin FROM {OPEN_FLAGS} AND site = ? ORDER BY +time DESC LIMIT ?"
    return [FlaggedPage(*row) for row in store.rows(query, flags_expired_at(), site, limit)]


def summaries(store: Store, sites: Sequence[str] | None = None) -> list[SiteSummary]:
    """These sites in their order, or else all: those with flagged pages first, then the most recent."""
    pins = PinSet(store.pins())
    chosen, values = ("true", []) if sites is None else (f"site {AMONG}", [json.dumps(sites)])
    by_site: dict[str, SiteSummary] = {}
    for site, encoding, language, action, flag, count, last_seen in store.rows(
        f"SELECT * FROM totals WHERE {chosen}", *values
    ):
        if (summary := by_site.get(site)) is None:
            summary = by_site[site] = SiteSummary(site, pins.on_site(site))
        summary.last_seen = max(summary.last_seen, last_seen)
        summary.actions[action] += count
        if encoding:
            summary.encodings[encoding] += count
        if language:
            summary.languages[language] += count
            if _is_pinned_whole(summary) and _is_overruled(pins.find(site, "/"), encoding):
                summary.overruled[language] += count
        if flag:
            summary.flags[flag] += count
    query = f"SELECT site, flag, count(*) FROM {OPEN_FLAGS} AND {chosen} GROUP BY 1, 2"
    for site, flag, count in store.rows(query, flags_expired_at(), *values):
        if site in by_site:
            by_site[site].flagged[flag] = count
    for summary in by_site.values():
        if not _is_pinned_whole(summary):
            summary.overruled = _overruled_languages(store, summary.site, pins)
    if sites is not None:
        return [by_site[site] for site in sites if site in by_site]
    return sorted(by_site.values(), key=lambda summary: (not summary.flagged, -summary.last_seen))


def _is_pinned_whole(summary: SiteSummary) -> bool:
    """Whether all of the site's pages have the same pin, or none."""
    return not any(pin.pattern.path for pin in summary.pins)


def _is_overruled(pin: Pin | None, encoding: str) -> bool:
    """Whether a pin says that a guess was wrong. The language of that guess is then wrong too."""
    return pin is not None and pin.choice not in (encoding, LEAVE) and encoding not in ("UTF-8", "US-ASCII")


def _overruled_languages(store: Store, site: str, pins: PinSet) -> Counter[str]:
    query = """
        SELECT path, encoding, language, count(*) FROM decisions
        WHERE site = ? AND role = 'page' AND language IS NOT NULL GROUP BY 1, 2, 3"""
    # The log has no queries, so a pin on one page stands for its path here.
    queries = {pin.pattern.path: pin.pattern.query for pin in pins.on_site(site) if pin.pattern.query}
    overruled: Counter[str] = Counter()
    for path, encoding, language, count in store.rows(query, site):
        if _is_overruled(pins.find(site, path, queries.get(path, "")), encoding):
            overruled[language] += count
    return overruled
