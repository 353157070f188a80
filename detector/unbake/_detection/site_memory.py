"""Sites, and what their past pages say about the next."""

import json
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Mapping
from functools import lru_cache

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
_ORIGIN = re.compile(r"(?:[^/?#]*//)?[^/?#]*")
MAX_COUNT = 32  # pages: past this the counts halve, so that a site that changes its encoding is followed
_FORMAT, _VERSION = "unbake site memory", 1

# Guards every SiteMemory and CrawlSummary. They are pickled, so they cannot hold locks of their own.
LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child forked while another thread holds it would wait forever.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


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

    def sites(self) -> list[str]:
        """The sites that it knows, the one that would be forgotten first at the front."""
        with LOCK:
            return list(self._sites)

    def counts(self, site: str) -> dict[str, int]:
        """How many recent pages of the site were surely in each encoding."""
        with LOCK:
            return dict(self._sites.get(site, ()))

    def restore(self, site: str, counts: Mapping[str, int]) -> None:
        """Put back what `counts` gave."""
        with LOCK:
            self._store(site, {name: count for name, count in counts.items() if count > 0})

    def forget(self, site: str) -> None:
        with LOCK:
            self._sites.pop(site, None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file for `load`. An old one is replaced whole or not at all."""
        from unbake._atomic_write import replacing

        with LOCK:
            sites = {site: dict(counts) for site, counts in self._sites.items()}
        saved = {"format": _FORMAT, "version": _VERSION, "max_sites": self._max_sites, "sites": sites}
        with replacing(path) as file:
            file.write(json.dumps(saved).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SiteMemory":
        """The memory that `save` wrote. Any other file is a ValueError."""
        with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
            content = file.read()
        try:
            saved = json.loads(content)
            if saved["format"] != _FORMAT:
                raise ValueError("it is of another format")
            if saved["version"] != _VERSION:
                raise ValueError(f"it has version {saved['version']!r}, which needs a newer unbake")
            memory = cls(saved["max_sites"])
            for site, counts in saved["sites"].items():
                if any(type(count) is not int for count in counts.values()):
                    raise ValueError(f"the counts of {site!r} are not whole numbers")
                memory.restore(site, counts)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it is of another format"
            raise ValueError(f"cannot load {os.fspath(path)!r} as a site memory: {cause}") from error
        return memory

    def _copy_for(self, url: str | None) -> "SiteMemory":
        """A copy of one site's counts, for a detection that must not teach this memory."""
        copy = SiteMemory()
        if site := site_of(url):
            copy.restore(site, self.counts(site))
        return copy

    def _learn(self, site: str, encoding: str) -> None:
        with LOCK:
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
