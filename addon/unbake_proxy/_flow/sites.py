"""A request's site: what `plan` is told of it, and what it learns from a plan."""

import functools
import zlib
from typing import cast

from cachetools import LRUCache
from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake._for_proxy import Exchange, Mode, Parent, Plan, SiteContext, by_name, gather, site_of
from unbake_proxy._connections.bypass import is_bypassed
from unbake_proxy._log.site_log import History
from unbake_proxy._options import Current

_MAX_AUTHORITY = 300  # Bytes. A host name has at most 253.
# Recent pages, by site and the hash of path and query. A Referer nearly always names one of the last minutes.
_parents: LRUCache[tuple[History, int], Parent] = LRUCache(20_000)


class Site:
    def __init__(self, flow: http.HTTPFlow, current: Current) -> None:
        self._flow, self.log, self.settings = flow, current.site_log, current.settings
        self._request = request = flow.request.data
        self.request_headers = by_name(request.headers.fields)
        self._authority = (request.authority or self.request_headers.get(b"host", b""))[:_MAX_AUTHORITY]
        self.url, self.name = _url_and_name(request.scheme, self._authority, request.host, request.port)
        self.is_bypassed = is_bypassed(current, self.name)
        self.mode = cast(Mode, self.log.pins.mode_of(self.name) or self.settings.mode)

    def context_for(self, exchange: Exchange) -> SiteContext:
        history, pins, settings = self.log.history(self.name), self.log.pins, self.settings
        pin = pins.find(self.name, exchange.path, self._flow.request.path.partition("?")[2]) if pins else None
        return SiteContext(
            self.mode,
            settings.min_confidence,
            gather(self.name, None, None),
            history.record,
            self._parent(exchange, history),
            pin=pin and pin.encoding,
            pin_pattern=str(pin.pattern) if pin else "",
            has_changed_labels=history.has_changed_labels,
            to_utf8=settings.utf8,
            reports_decision=settings.header,
        )

    def learn(self, plan: Plan) -> None:
        history, target = self.log.history(self.name), self._request.path
        history.has_changed_labels |= plan.charset is not None
        if plan.as_parent:
            _parents[history, hash(target)] = plan.as_parent
        if plan.entry:
            # The record goes to disk, so its key is a 10-bit checksum, too short to give the address away.
            history.record = history.record.with_page(str(zlib.crc32(target) % 1024), plan.entry)

    def _parent(self, exchange: Exchange, history: History) -> Parent | None:
        referer = exchange.request_headers.get(b"referer")
        if referer is None:
            has_hidden_referer = exchange.request_headers.get(b"sec-fetch-site") == b"same-origin"
            return _unseen_page(history) if has_hidden_referer else None
        # A reverse proxy rewrites the Host header, and has only one site.
        is_reverse = isinstance(self._flow.client_conn.proxy_mode, ReverseMode)
        if is_reverse or referer.startswith(b"%b://%b/" % (self._request.scheme, self._authority)):
            target = b"/" + referer.split(b"/", 3)[-1]
            if target == self._request.path:  # A page that refreshes itself is not its own parent.
                return None
            return _parents.get((history, hash(target))) or _unseen_page(history)
        # A script from a CDN inherits its page's encoding. A frame from another site does not.
        other = site_of(referer.decode("latin-1")) if exchange.reader.name == "script" else None
        return _unseen_page(self.log.history(other)) if other else None


def _unseen_page(history: History) -> Parent:
    """A parent that we did not see, as when it was cached. If all other pages declare UTF-8, so does it."""
    declared = {entry.declared for entry in history.record.entries}
    return Parent("UTF-8" if declared == {"UTF-8"} and not history.has_changed_labels else None, True)


@functools.lru_cache(maxsize=1024)
def _url_and_name(scheme: bytes, named: bytes, address: str, port: int) -> tuple[str, str]:
    # In SOCKS and transparent modes only the Host header has the name.
    destination = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    for authority in (named.decode("utf-8", "replace"), destination):
        if (site := site_of(f"//{authority}/")) and site.isprintable():
            site = f"{site.rpartition(':')[0]}:{port}"
            return f"{scheme.decode('latin-1')}://{site}/", site
    return "", f"invalid:{port}"
