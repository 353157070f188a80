"""The totals of each site, as `sites` and the dashboard list them."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unbake_proxy._log.pins import LEAVE, Pin, PinSet
from unbake_proxy._log.store import AMONG, FLAG_SECONDS, Store

# Its parameter is `flags_expired_at()`. The + keeps SQLite off the index on time, which rules out few rows.
OPEN_FLAGS = "flags WHERE +time > ? AND NOT is_answered"


@dataclass(slots=True)
class SiteSummary:
    site: str
    pins: Sequence[Pin]
    last_seen: float = 0.0
    encodings: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    # The same two, less what a pin has overruled, and less the language of garbled text.
    likely_encodings: Counter[str] = field(default_factory=Counter)
    likely_languages: Counter[str] = field(default_factory=Counter)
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
        if flag:
            summary.flags[flag] += count
        is_likely = not _is_overruled(encoding, _pin_on_all(summary.pins))
        if encoding:
            summary.encodings[encoding] += count
            if is_likely:
                summary.likely_encodings[encoding] += count
        if language:
            summary.languages[language] += count
            if is_likely and (flag != "mendable" or action == "mended"):
                summary.likely_languages[language] += count
    query = f"SELECT site, flag, count(*) FROM {OPEN_FLAGS} AND {chosen} GROUP BY 1, 2"
    for site, flag, count in store.rows(query, flags_expired_at(), *values):
        if site in by_site:
            by_site[site].flagged[flag] = count
    for summary in by_site.values():
        _subtract_overruled_pages(store, summary, pins)
    if sites is not None:
        return [by_site[site] for site in sites if site in by_site]
    return sorted(by_site.values(), key=lambda summary: (not summary.flagged, -summary.last_seen))


def _is_overruled(encoding: str, pin: Pin | None) -> bool:
    """Whether a pin says that this encoding was a wrong guess. Its language was then wrong too."""
    return pin is not None and pin.choice not in (encoding, LEAVE) and encoding not in ("UTF-8", "US-ASCII")


def _pin_on_all(pins: Sequence[Pin]) -> Pin | None:
    """The encoding pin of a site's pages, if they all have the same one."""
    has_paths = any(pin.pattern.path for pin in pins)
    return None if has_paths else next((pin for pin in pins if pin.encoding), None)


def _subtract_overruled_pages(store: Store, summary: SiteSummary, pins: PinSet) -> None:
    """The totals have no paths, so a site with a pin on a path needs its rows."""
    # The log has no queries, so a pin on one page stands for its path here.
    queries = {pin.pattern.path: pin.pattern.query or "" for pin in summary.pins if pin.pattern.path}
    rows = """
        SELECT path, encoding, language, count(*) FROM decisions
        WHERE site = ? AND role = 'page' AND encoding IS NOT NULL GROUP BY 1, 2, 3"""
    for path, encoding, language, count in store.rows(rows, summary.site) if queries else ():
        if _is_overruled(encoding, pins.find(summary.site, path, queries.get(path, ""))):
            summary.likely_encodings -= Counter({encoding: count})
            summary.likely_languages -= Counter({language: count})
