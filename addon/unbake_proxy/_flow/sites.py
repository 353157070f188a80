"""What the proxy knows of each site, ready for `plan`."""

from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake._for_proxy import ENCODINGS, Headers, Known, Mode, Plan, by_name, gather, is_page, site_of
from unbake_proxy._flow.bypass import is_bypassed
from unbake_proxy._log.journal import Journal
from unbake_proxy._log.pins import PinSet, clean_path
from unbake_proxy._options import Settings

_MAX_AUTHORITY = 300  # Bytes. A host name has at most 253.
# A referrer is nearly always a page of the last minutes. At these limits they take under 10 MB.
_MAX_SITES = 1000
_MAX_PAGES = 100
_BROWSERS_DEFAULT = ""  # how an ASCII page with no label is read


class Site:
    def __init__(self, scheme: bytes, named: bytes, address: str, port: int) -> None:
        self.url, self.name = _url_and_name(scheme, named, address, port)
        self.origin = b"%b://%b/" % (scheme, named)
        self.hints = gather(self.name, None, None)
        self.pins: PinSet | None = None  # those that the next three follow
        self.mode: Mode = "fill"
        self.is_bypassed = False
        self.has_pins = False
        self._read_as: dict[int, str] = {}  # by the hash of a page's path and query
        self._page_encodings: frozenset[str] = frozenset()

    def referrer(self, flow: http.HTTPFlow, referer: bytes) -> tuple[str | None, bool]:
        """How a referring page of this origin was read, and whether there is one that we know nothing of."""
        # A reverse proxy rewrites the Host header, and has only one site.
        if not (referer.startswith(self.origin) or isinstance(flow.client_conn.proxy_mode, ReverseMode)):
            return None, False
        encoding = self._read_as.get(hash(b"/" + referer.split(b"/", 3)[-1]))
        return encoding or None, encoding is None

    def remember(self, target: bytes, made: Plan) -> None:
        """Note how a page is read, for the frames, scripts and pages that it refers to."""
        case = made.case
        if case is None or not is_page(case.exchange):
            return
        encoding = made.charset or _read_without_us(made)
        key, pages = hash(target), self._read_as
        pages.pop(key, None)
        if encoding is None or (
            encoding and ENCODINGS[encoding].family == "wide"
        ):  # Nothing inherits UTF-16.
            return
        pages[key] = encoding
        if len(pages) > _MAX_PAGES:
            del pages[next(iter(pages))]
        if encoding and encoding not in self._page_encodings and made.action != "pinned":
            self._page_encodings |= {encoding}

    def known(
        self, flow: http.HTTPFlow, asked: Headers, path: str, journal: Journal, min_confidence: float
    ) -> Known:
        pin = journal.pins.find(self.name, path, query_of(flow.request)) if self.has_pins else None
        if referer := asked.get(b"referer"):
            referrer, is_unseen = self.referrer(flow, referer)
        else:
            referrer, is_unseen = None, asked.get(b"sec-fetch-site") == b"same-origin"
        return Known(
            self.mode,
            min_confidence,
            self.hints,
            journal.memory.counts(self.name),
            pin and pin.encoding,
            str(pin.pattern) if pin else "",
            referrer,
            is_unseen,
            self._page_encodings,
        )


def _read_without_us(made: Plan) -> str | None:
    case = made.case
    assert case
    if case.detection.method == "bom":
        return case.encoding
    if case.in_force:
        return case.in_force.encoding
    if case.exchange.reader == "frame":
        return case.known.referrer
    return _BROWSERS_DEFAULT if case.is_ascii and case.body.stop == "end" else None


class Sites:
    """Made anew when the settings change."""

    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal, self._settings = journal, settings
        self._memory = journal.memory
        self._sites: dict[tuple[bytes, bytes, str, int], Site] = {}

    def of(self, request: http.Request, asked: Headers) -> Site:
        journal, data = self._journal, request.data
        if journal.memory is not self._memory:  # A site was forgotten.
            self._memory, self._sites = journal.memory, {}
        key = data.scheme, (data.authority or asked.get(b"host", b""))[:_MAX_AUTHORITY], data.host, data.port
        site = self._sites.pop(key, None) or Site(*key)
        self._sites[key] = site
        if site.pins is not journal.pins:
            if len(self._sites) > _MAX_SITES:
                del self._sites[next(iter(self._sites))]
            site.pins = pins = journal.pins
            site.mode = pins.mode_of(site.name) or self._settings.mode  # type: ignore[assignment]
            site.is_bypassed = is_bypassed(site.name, pins, self._settings)
            site.has_pins = bool(pins.on_site(site.name))
        return site


def locate(request: http.Request) -> tuple[str, str, str]:
    """A request's URL without a path, its site and its clean path."""
    data = request.data
    named = data.authority or by_name(request.headers.fields).get(b"host", b"")
    return *_url_and_name(data.scheme, named[:_MAX_AUTHORITY], data.host, data.port), clean_path(data.path)


def query_of(request: http.Request) -> str:
    return request.data.path.partition(b"?")[2].decode("utf-8", "surrogateescape")


def _url_and_name(scheme: bytes, named: bytes, address: str, port: int) -> tuple[str, str]:
    # In SOCKS and transparent modes only the Host header has the name.
    destination = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    for authority in (named.decode("utf-8", "replace"), destination):
        if (site := site_of(f"//{authority}/")) and site.isprintable():
            site = f"{site.rpartition(':')[0]}:{port}"
            return f"{scheme.decode('latin-1')}://{site}/", site
    return "", f"invalid:{port}"
