"""Counts for each site."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import unbake
from unbake._detection.site_memory import site_of

_FLAGS = ("responses", "undeclared", "mislabelled", "unsure")


class Summary:
    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, url: str, found: unbake.Detection, min_confidence: float) -> None:
        counts = self._counts[site_of(url) or ""]
        counts["encodings", found.encoding or ""] += 1
        counts["languages", found.language or "und"] += 1
        counts["responses", ""] += 1
        counts["undeclared", ""] += found.declared is None and found.method not in ("bom", "ascii")
        counts["mislabelled", ""] += found.declared not in (None, found.encoding)
        counts["unsure", ""] += found.confidence < min_confidence

    def merge(self, other: "Summary") -> None:
        for site, counts in other._counts.items():
            self._counts[site].update(counts)

    def rows(self) -> Iterator[dict[str, object]]:
        for site, counts in sorted(self._counts.items()):
            ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
            shares = {
                wanted: {name: count for (group, name), count in ranked if group == wanted}
                for wanted in ("encodings", "languages")
            }
            yield {"site": site or None, **{flag: counts[flag, ""] for flag in _FLAGS}, **shares}
