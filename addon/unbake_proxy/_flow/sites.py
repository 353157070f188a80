"""What the proxy knows of each site, ready for `plan`."""

from typing import NamedTuple, cast
from weakref import WeakValueDictionary

from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake._for_proxy import Exchange, Headers, Mode, Plan, SiteContext, by_name, gather, site_of
from unbake_proxy._connections.bypass import is_bypassed
from unbake_proxy._log.pins import PinSet, clean_path
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import Settings

_MAX_AUTHORITY = 300  # Bytes. A host name has at most 253.
# A referrer is nearly always a page of the last minutes. At these limits they take under 10 MB.
_MAX_SITES = 1000
_MAX_PAGES = 100
# Responses. Once a site has shown this many in UTF-8, and nothing else, its labels are believed unchecked.
FIRST_RESPONSES = 16
# A site's first pages are always examined, and searched for garbled text at ten times the cost of detection.
FIRST_PAGES = 8
_NOT_INHERITED = ("UTF-16LE", "UTF-16BE")


class _Page(NamedTuple):
    """What a page's frames, scripts and links need to know of it."""

    encoding: str | None  # by its own label or ours. None where the browser guesses
    may_declare: bool


_UNSEEN, _DECLARED_UTF8 = _Page(None, True), _Page("UTF-8", True)


class Site:
    def __init__(self, sites: "Sites", scheme: bytes, named: bytes, address: str, port: int) -> None:
        self.url, self.name = _url_and_name(scheme, named, address, port)
        self.origin = b"%b://%b/" % (scheme, named)
        self.site_log, self._sites = sites.site_log, sites
        self.pins: PinSet | None = None  # as they were at the last `read_pins`
        self.is_bypassed = False
        # For a response with no pin and no referrer.
        self.context = SiteContext(
            "observe",
            sites.settings.min_confidence,
            gather(self.name, None, None),
            checks_for_garbling=True,
            to_utf8=sites.settings.utf8,
            reports_decision=sites.settings.header,
        )
        self._has_pins = False
        self._read_as: dict[int, _Page] = {}  # by the hash of a page's path and query
        self._has_changed_labels = False
        self._pages = self._utf8_responses = 0
        self._has_garbled_page = False
        self._has_only_utf8 = True  # Every response was sound UTF-8 or ASCII, and every page said so.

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
        context = self.context
        if exchange.media.kind == "page" and (context.mode == "repair" or self._pages < FIRST_PAGES):
            return False
        wants_all = context.reports_decision or context.to_utf8 or context.mode == "mend"
        return not (wants_all or self.site_log.wants_every_page(self.name))

    def context_for(self, flow: http.HTTPFlow, exchange: Exchange) -> SiteContext:
        context = self.context
        if self._has_pins and self.pins:
            query = flow.request.path.partition("?")[2]
            if pin := self.pins.find(self.name, exchange.path, query):
                context = context._replace(pin=pin.encoding, pin_pattern=str(pin.pattern))
        if exchange.status == 304:
            # After a restart, a site that we know may have been labelled, until a page shows otherwise.
            may_have = self._has_changed_labels or bool(context.counts and not context.page_encodings)
            return context._replace(has_changed_labels=may_have)
        if page := self._referring_page(flow, exchange):
            return context._replace(referrer=page.encoding, referrer_may_declare=page.may_declare)
        return context

    def _referring_page(self, flow: http.HTTPFlow, exchange: Exchange) -> _Page | None:
        referer = exchange.request_headers.get(b"referer")
        if referer is None:
            is_hidden = exchange.request_headers.get(b"sec-fetch-site") == b"same-origin"
            return self._page(None) if is_hidden else None
        # A reverse proxy rewrites the Host header, and has only one site.
        if referer.startswith(self.origin) or isinstance(flow.client_conn.proxy_mode, ReverseMode):
            target = b"/" + referer.split(b"/", 3)[-1]
            # A page that reloads itself is no evidence about itself.
            return None if target == flow.request.data.path else self._page(target)
        # A script inherits from a page of another site. A frame does not.
        other = self._sites.at(referer) if exchange.reader == "script" else None
        return other._page(None) if other else None

    def _page(self, target: bytes | None) -> _Page:
        is_all_utf8 = self._has_only_utf8 and self.context.page_encodings
        return self._read_as.get(hash(target), _DECLARED_UTF8 if is_all_utf8 else _UNSEEN)

    def remember(self, target: bytes, made: Plan) -> None:
        """Note how a page is read, for the frames, scripts and pages that it refers to."""
        evidence, context = made.evidence, self.context
        self._has_changed_labels |= made.charset is not None
        if not (evidence and evidence.exchange.is_page and evidence.exchange.has_text):
            return
        declared = None if made.charset else evidence.declared_encoding
        encoding = declared or made.charset
        page = _Page(None if encoding in _NOT_INHERITED else encoding, bool(declared))
        if (
            evidence.may_inherit_a_label
            and not declared
            and made.charset in (None, evidence.context.referrer)
        ):
            page = _Page(evidence.context.referrer, True)  # a frame that passes on what it inherits
        else:
            self._has_only_utf8 &= declared == "UTF-8" or evidence.essence != "text/html"
        self._read_as.pop(hash(target), None)
        self._read_as[hash(target)] = page
        if len(self._read_as) > _MAX_PAGES:
            del self._read_as[next(iter(self._read_as))]
        is_known = declared or (evidence.is_firm and made.action != "pinned")
        if encoding and encoding not in context.page_encodings and is_known:
            self.context = context._replace(page_encodings=context.page_encodings | {encoding})

    def learn(self, made: Plan) -> None:
        """Note what a response shows about its site."""
        if not made.evidence:
            return
        self._utf8_responses += made.encoding == "UTF-8"
        self._has_only_utf8 &= made.encoding in ("UTF-8", "US-ASCII", None) and not made.flag
        if self.context.checks_for_garbling and not self._has_garbled_page:
            self._has_garbled_page = made.flag == "mendable"
            self._pages += made.evidence.exchange.is_page and made.detection is not None
            if self._pages >= FIRST_PAGES and not self._has_garbled_page:
                self.context = self.context._replace(checks_for_garbling=False)
        counts, encoding = self.context.counts, made.learned_encoding
        # More pages in the site's one encoding would not strengthen the prior.
        if encoding and (len(counts) != 1 or counts.get(encoding, 0) < FIRST_RESPONSES):
            self.site_log.memory._learn(self.name, encoding)
            self.context = self.context._replace(counts=self.site_log.memory.counts(self.name))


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
