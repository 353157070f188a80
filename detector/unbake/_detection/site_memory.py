"""Sites, and what their past pages say about the next."""

import re
import threading
from collections import OrderedDict
from collections.abc import Mapping
from functools import lru_cache

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
_ORIGIN = re.compile(r"(?:[^/?#]*//)?[^/?#]*")
MAX_COUNT = 32  # pages: past this the counts halve, so that a site that changes its encoding is followed


def site_of(url: str | None) -> str | None:
    """The URL's "host:port" in lower case, or None where it has no host."""
    origin = _ORIGIN.match(url) if url else None
    return _site_at(origin[0]) if origin else None


@lru_cache(maxsize=1024)  # parsing a URL costs as much as detecting a page
def _site_at(origin: str) -> str | None:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(origin if "//" in origin else f"//{origin}")
        host, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        return None
    if not host:
        return None
    return f"{f'[{host}]' if ':' in host else host}:{port or _DEFAULT_PORTS.get(parts.scheme, 80)}"


class SiteMemory:
    """The encodings that each site has surely used. Pass one as `memory=`, with `url=`.

    A site is a host and port, as "example.org:443". Past `max_sites`, the one that has gone longest
    without a sure page is forgotten. Threads may share one memory.
    """

    def __init__(self, max_sites: int = 100_000) -> None:
        if max_sites < 1:
            raise ValueError("max_sites must be at least 1")
        self._max_sites = max_sites
        self._sites: OrderedDict[str, dict[str, int]] = OrderedDict()
        self._lock = threading.Lock()

    def counts(self, site: str) -> dict[str, int]:
        """How many recent pages of the site were surely in each encoding."""
        with self._lock:
            return dict(self._sites.get(site, ()))

    def restore(self, site: str, counts: Mapping[str, int]) -> None:
        """Put back what `counts` gave."""
        with self._lock:
            self._store(site, {name: count for name, count in counts.items() if count > 0})

    def forget(self, site: str) -> None:
        with self._lock:
            self._sites.pop(site, None)

    def _copy_for(self, url: str | None) -> "SiteMemory":
        copy = SiteMemory()
        if site := site_of(url):
            copy.restore(site, self.counts(site))
        return copy

    def _learn(self, site: str, encoding: str) -> None:
        with self._lock:
            counts = self._sites.get(site, {})
            counts[encoding] = counts.get(encoding, 0) + 1
            if sum(counts.values()) > MAX_COUNT:
                counts = {name: count // 2 for name, count in counts.items() if count > 1}
            self._store(site, counts)

    def _store(self, site: str, counts: dict[str, int]) -> None:
        self._sites[site] = counts
        self._sites.move_to_end(site)
        if len(self._sites) > self._max_sites:
            self._sites.popitem(last=False)
