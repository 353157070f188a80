"""What a crawl found on each site."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from unbake._detection.result import Detection
from unbake._detection.site_memory import LOCK, site_of
from unbake._web import media_types

_COUNTS = ("responses", "undeclared", "mislabelled", "unsure")


class CrawlSummary:
    """Counts for each site of a crawl. Threads may share one.

    Every text response is counted, but only pages speak for a site's encodings and languages. A detection
    below `min_confidence` counts as unsure.
    """

    def __init__(self, min_confidence: float = 0.99) -> None:
        self._min_confidence = min_confidence
        self._counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(
        self, url: str, found: Detection, *, status: int | None = None, content_type: str | None = None
    ) -> None:
        """Count one response, unless it is binary."""
        if found.encoding is None:
            return
        keys = [("responses", "")]
        if found.declared is None and found.method not in ("bom", "ascii"):
            keys.append(("undeclared", ""))
        if found.declared not in (None, found.encoding):
            keys.append(("mislabelled", ""))
        if found.confidence < self._min_confidence:
            keys.append(("unsure", ""))
        if media_types.speaks_for_its_site(status, media_types.parse(content_type).essence, url):
            keys += [("encodings", found.encoding), ("languages", found.language or "und")]
        with LOCK:
            self._counts[site_of(url) or ""].update(keys)

    def merge(self, other: "CrawlSummary") -> None:
        """Add the counts of another summary."""
        with LOCK:
            for site, counts in other._counts.items():
                self._counts[site].update(counts)

    def rows(self) -> Iterator[dict[str, object]]:
        """A dict for each site, in the order of their names, ready for `json.dumps`."""
        with LOCK:
            sites = sorted(self._counts)
        for site in sites:
            with LOCK:
                counts = self._counts[site].copy()
            ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
            shares = {
                wanted: {name: count for (group, name), count in ranked if group == wanted}
                for wanted in ("encodings", "languages")
            }
            yield {"site": site or None, **{name: counts[name, ""] for name in _COUNTS}, **shares}
