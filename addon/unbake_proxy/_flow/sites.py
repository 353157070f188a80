"""What the proxy knows of each site, ready for `plan`."""

from typing import cast

from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake import SiteMemory
from unbake._for_proxy import Headers, Mode, Plan, SiteContext, by_name, gather, site_of
from unbake_proxy._connections.bypass import is_bypassed
from unbake_proxy._log.pins import PinSet, clean_path
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import Settings

_MAX_AUTHORITY = 300  # Bytes. A host name has at most 253.
# A referrer is nearly always a page of the last minutes. At these limits they take under 10 MB.
_MAX_SITES = 1000
_MAX_PAGES = 100
_ENOUGH_PAGES = 16  # sure ones, all in one encoding. More would not strengthen the prior
_NOT_INHERITED = ("UTF-16LE", "UTF-16BE")
_BROWSERS_DEFAULT = ""  # how an ASCII page with no label is read


class Site:
    def __init__(self, scheme: bytes, named: bytes, address: str, port: int) -> None:
        self.url, self.name = _url_and_name(scheme, named, address, port)
        self.pins: PinSet | None = None  # those that `follow` was last given
        self.is_bypassed = False
        self.context = SiteContext("observe", 1)  # for a page with no pin and no referrer
        self._has_pins = False
        self._origin = b"%b://%b/" % (scheme, named)
        self._read_as: dict[int, str] = {}  # by the hash of a page's path and query

    def follow(self, site_log: SiteLog, settings: Settings) -> None:
        self.pins = pins = site_log.pins
        self.is_bypassed = is_bypassed(self.name, pins, settings)
        if self._has_pins:  # What a pin made of a page must not outlast it.
            self._read_as = {}
        self._has_pins = bool(pins.on_site(self.name))
        self.context = self.context._replace(
            mode=cast(Mode, pins.mode_of(self.name) or settings.mode),
            min_confidence=settings.min_confidence,
            hints=gather(self.name, None, None),
            counts=site_log.memory.counts(self.name),
        )

    def known_for(self, flow: http.HTTPFlow, request_headers: Headers, path: str) -> SiteContext:
        context = self.context
        if (
            self._has_pins
            and self.pins
            and (pin := self.pins.find(self.name, path, flow.request.path.partition("?")[2]))
        ):
            context = context._replace(pin=pin.encoding, pin_pattern=str(pin.pattern))
        referer = request_headers.get(b"referer")
        if referer is None:
            is_hidden = request_headers.get(b"sec-fetch-site") == b"same-origin"
            return context._replace(has_unseen_referrer=True) if is_hidden else context
        # A reverse proxy rewrites the Host header, and has only one site.
        if not (referer.startswith(self._origin) or isinstance(flow.client_conn.proxy_mode, ReverseMode)):
            return context
        target = b"/" + referer.split(b"/", 3)[-1]
        if target == flow.request.data.path:  # A page that reloads itself is no witness of itself.
            return context
        encoding = self._read_as.get(hash(target))
        return context._replace(referrer=encoding or None, has_unseen_referrer=encoding is None)

    def remember(self, target: bytes, made: Plan) -> None:
        """Note how a page is read, for the frames, scripts and pages that it refers to."""
        key, pages = hash(target), self._read_as
        pages.pop(key, None)
        encoding = made.charset or _read_without_us(made)
        if encoding is None or encoding in _NOT_INHERITED:
            return
        pages[key] = encoding
        if len(pages) > _MAX_PAGES:
            del pages[next(iter(pages))]
        if (
            made.evidence
            and made.evidence.in_force
            and not made.charset
            and encoding not in self.context.page_labels
        ):
            self.context = self.context._replace(page_labels=self.context.page_labels | {encoding})

    def learn(self, learned_encoding: str, memory: SiteMemory) -> None:
        counts = self.context.counts
        if len(counts) != 1 or counts.get(learned_encoding, 0) < _ENOUGH_PAGES:
            memory._learn(self.name, learned_encoding)
            self.context = self.context._replace(counts=memory.counts(self.name))


def _read_without_us(made: Plan) -> str | None:
    evidence = made.evidence
    assert evidence
    if evidence.has_bom:
        return evidence.encoding
    if evidence.in_force:
        return evidence.in_force.encoding
    if evidence.exchange.reader == "frame":
        return evidence.context.referrer
    return _BROWSERS_DEFAULT if evidence.is_ascii and evidence.body.stop == "end" else None


class Sites:
    """Made anew when the settings change."""

    def __init__(self, site_log: SiteLog, settings: Settings) -> None:
        self._site_log, self._settings = site_log, settings
        self._memory = site_log.memory
        self._sites: dict[tuple[bytes, bytes, str, int], Site] = {}

    def of(self, request: http.Request, request_headers: Headers) -> Site:
        site_log, data = self._site_log, request.data
        if site_log.memory is not self._memory:  # A site was forgotten.
            self._memory, self._sites = site_log.memory, {}
        key = (
            data.scheme,
            (data.authority or request_headers.get(b"host", b""))[:_MAX_AUTHORITY],
            data.host,
            data.port,
        )
        site = self._sites.pop(key, None) or Site(*key)
        self._sites[key] = site
        if site.pins is not site_log.pins:
            if len(self._sites) > _MAX_SITES:
                del self._sites[next(iter(self._sites))]
            site.follow(site_log, self._settings)
        return site


def locate(request: http.Request) -> tuple[str, str, str]:
    """A request's URL without a path, its site and its clean path."""
    data = request.data
    named = data.authority or by_name(request.headers.fields).get(b"host", b"")
    return *_url_and_name(data.scheme, named[:_MAX_AUTHORITY], data.host, data.port), clean_path(data.path)


def _url_and_name(scheme: bytes, named: bytes, address: str, port: int) -> tuple[str, str]:
    # In SOCKS and transparent modes only the Host header has the name.
    destination = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    for authority in (named.decode("utf-8", "replace"), destination):
        if (site := site_of(f"//{authority}/")) and site.isprintable():
            site = f"{site.rpartition(':')[0]}:{port}"
            return f"{scheme.decode('latin-1')}://{site}/", site
    return "", f"invalid:{port}"
