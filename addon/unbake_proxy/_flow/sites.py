"""What the proxy knows of each site, ready for `plan`."""

from typing import cast
from weakref import WeakValueDictionary

from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake._for_proxy import Evidence, Exchange, Headers, Mode, Plan, SiteContext, by_name, gather, site_of
from unbake_proxy._connections.bypass import is_bypassed
from unbake_proxy._log.pins import PinSet, clean_path
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import Settings

_MAX_AUTHORITY = 300  # Bytes. A host name has at most 253.
# A referrer is nearly always a page of the last minutes. At these limits they take under 10 MB.
_MAX_SITES = 1000
_MAX_PAGES = 100
# Responses. A site's first ones get the checks that are too dear for all. If those find nothing, they stop.
FIRST_RESPONSES = 16
_NOT_INHERITED = ("UTF-16LE", "UTF-16BE")
_BROWSERS_DEFAULT = ""  # how an ASCII page with no label is read


class Site:
    def __init__(self, sites: "Sites", scheme: bytes, named: bytes, address: str, port: int) -> None:
        self.url, self.name = _url_and_name(scheme, named, address, port)
        self.origin = b"%b://%b/" % (scheme, named)
        self.site_log, self._sites = sites.site_log, sites
        self.pins: PinSet | None = None  # as they were at the last `read_pins`
        self.is_bypassed = False
        # For a response with no pin and no referrer.
        self.context = SiteContext(
            "observe", sites.settings.min_confidence, gather(self.name, None, None), checks_for_garbling=True
        )
        self._has_pins = False
        self._read_as: dict[int, str] = {}  # by the hash of a page's path and query
        self._pages = self._utf8_responses = 0
        self._has_garbled_page = False
        self._has_only_utf8 = True  # and every page has said so

    def read_pins(self) -> None:
        self.pins = pins = self.site_log.pins
        self.is_bypassed = is_bypassed(self.name, pins, self._sites.settings)
        if self._has_pins:  # What a pin made of a page must not outlast it.
            self._read_as = {}
        self._has_pins = bool(pins.on_site(self.name))
        self.context = self.context._replace(
            mode=cast(Mode, pins.mode_of(self.name) or self._sites.settings.mode),
            counts=self.site_log.memory.counts(self.name),
        )

    def may_skip_text(self, exchange: Exchange) -> bool:
        """Whether the site has shown so much sound UTF-8 that a response may be taken at its word."""
        if not self._has_only_utf8 or self._utf8_responses < FIRST_RESPONSES or self._has_pins:
            return False
        mode = self.context.mode
        must_check = mode == "mend" or (mode == "repair" and exchange.media.kind == "page")
        return not (must_check or self.site_log.wants_every_page(self.name))

    def context_for(self, flow: http.HTTPFlow, exchange: Exchange) -> SiteContext:
        context, headers = self.context, exchange.request_headers
        if self._has_pins and self.pins:
            query = flow.request.path.partition("?")[2]
            if pin := self.pins.find(self.name, exchange.path, query):
                context = context._replace(pin=pin.encoding, pin_pattern=str(pin.pattern))
        referer, is_script = headers.get(b"referer"), exchange.reader == "script"
        if referer is None:
            if not is_script and headers.get(b"sec-fetch-site") != b"same-origin":
                return context
            encoding = self._encoding_of_page(None)
        # A reverse proxy rewrites the Host header, and has only one site.
        elif referer.startswith(self.origin) or isinstance(flow.client_conn.proxy_mode, ReverseMode):
            target = b"/" + referer.split(b"/", 3)[-1]
            if target == flow.request.data.path:  # A page that reloads itself is no evidence about itself.
                return context
            encoding = self._encoding_of_page(target)
        elif is_script and (other := self._sites.at(referer)):  # Scripts inherit across sites; frames do not.
            encoding = other._encoding_of_page(None)
        else:
            return context
        return context._replace(referrer=encoding or None, has_unseen_referrer=encoding is None)

    def _encoding_of_page(self, target: bytes | None) -> str | None:
        is_all_utf8 = self._has_only_utf8 and self.context.page_labels
        return self._read_as.get(hash(target), "UTF-8" if is_all_utf8 else None)

    def remember(self, target: bytes, made: Plan) -> None:
        """Note how a page is read, for the frames, scripts and pages that it refers to."""
        evidence = made.evidence
        if not (evidence and evidence.exchange.is_page and evidence.exchange.has_text):
            return
        key, pages = hash(target), self._read_as
        pages.pop(key, None)
        declared = None if made.charset else evidence.declared_encoding
        self._has_only_utf8 &= declared == "UTF-8" or evidence.essence != "text/html"
        encoding = made.charset or declared or _undeclared_encoding(evidence)
        if encoding is None or encoding in _NOT_INHERITED:
            return
        pages[key] = encoding
        if len(pages) > _MAX_PAGES:
            del pages[next(iter(pages))]
        if declared and declared not in self.context.page_labels:
            self.context = self.context._replace(page_labels=self.context.page_labels | {declared})

    def learn(self, made: Plan) -> None:
        """Note what a response shows about its site."""
        if not made.evidence:
            return
        self._utf8_responses += made.encoding == "UTF-8"
        self._has_only_utf8 &= made.encoding in ("UTF-8", "US-ASCII", None) and not made.flag
        if self.context.checks_for_garbling and not self._has_garbled_page:
            self._has_garbled_page = made.flag == "mendable"
            self._pages += made.evidence.exchange.is_page and made.detection is not None
            if self._pages >= FIRST_RESPONSES and not self._has_garbled_page:
                self.context = self.context._replace(checks_for_garbling=False)
        counts, encoding = self.context.counts, made.learned_encoding
        # More pages in the site's one encoding would not strengthen the prior.
        if encoding and (len(counts) != 1 or counts.get(encoding, 0) < FIRST_RESPONSES):
            self.site_log.memory._learn(self.name, encoding)
            self.context = self.context._replace(counts=self.site_log.memory.counts(self.name))


def _undeclared_encoding(evidence: Evidence) -> str | None:
    """How a browser reads a page that has no label. None where it guesses."""
    if evidence.exchange.reader == "frame":
        return evidence.context.referrer
    return _BROWSERS_DEFAULT if evidence.is_ascii and evidence.body.stop == "end" else None


class Sites:
    """The sites that were seen last. It is made anew when the settings change."""

    def __init__(self, site_log: SiteLog, settings: Settings) -> None:
        self.site_log, self.settings = site_log, settings
        self._memory = site_log.memory
        self._sites: dict[tuple[bytes, bytes, str, int], Site] = {}
        self._by_origin: WeakValueDictionary[bytes, Site] = WeakValueDictionary()

    def of(self, request: http.Request, headers: Headers) -> Site:
        site_log, data = self.site_log, request.data
        if site_log.memory is not self._memory:  # A site was forgotten.
            self._memory, self._sites = site_log.memory, {}
        key = (
            data.scheme,
            (data.authority or headers.get(b"host", b""))[:_MAX_AUTHORITY],
            data.host,
            data.port,
        )
        if (site := self._sites.pop(key, None)) is None:
            site = Site(self, *key)
            self._by_origin[site.origin] = site
            if len(self._sites) >= _MAX_SITES:
                del self._sites[next(iter(self._sites))]
        self._sites[key] = site
        if site.pins is not site_log.pins:
            site.read_pins()
        return site

    def at(self, url: bytes) -> Site | None:
        return self._by_origin.get(b"/".join(url.split(b"/", 3)[:3]) + b"/")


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
