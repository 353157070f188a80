"""What the proxy knows of each site, ready for `plan`."""

from typing import cast

from mitmproxy import http
from mitmproxy.proxy.mode_specs import ReverseMode

from unbake import SiteMemory
from unbake._for_proxy import Headers, Known, Mode, Plan, by_name, gather, site_of
from unbake_proxy._flow.bypass import is_bypassed
from unbake_proxy._log.journal import Journal
from unbake_proxy._log.pins import PinSet, clean_path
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
        self.known = Known("observe", 1)  # for a page with no pin and no referrer
        self._has_pins = False
        self._origin = b"%b://%b/" % (scheme, named)
        self._read_as: dict[int, str] = {}  # by the hash of a page's path and query

    def follow(self, journal: Journal, settings: Settings) -> None:
        self.pins = pins = journal.pins
        self.is_bypassed = is_bypassed(self.name, pins, settings)
        if self._has_pins:  # What a pin made of a page must not outlast it.
            self._read_as = {}
        self._has_pins = bool(pins.on_site(self.name))
        self.known = self.known._replace(
            mode=cast(Mode, pins.mode_of(self.name) or settings.mode),
            min_confidence=settings.min_confidence,
            hints=gather(self.name, None, None),
            counts=journal.memory.counts(self.name),
        )

    def known_for(self, flow: http.HTTPFlow, asked: Headers, path: str) -> Known:
        known = self.known
        if (
            self._has_pins
            and self.pins
            and (pin := self.pins.find(self.name, path, flow.request.path.partition("?")[2]))
        ):
            known = known._replace(pin=pin.encoding, pin_pattern=str(pin.pattern))
        referer = asked.get(b"referer")
        if referer is None:
            is_hidden = asked.get(b"sec-fetch-site") == b"same-origin"
            return known._replace(has_unseen_referrer=True) if is_hidden else known
        # A reverse proxy rewrites the Host header, and has only one site.
        if not (referer.startswith(self._origin) or isinstance(flow.client_conn.proxy_mode, ReverseMode)):
            return known
        target = b"/" + referer.split(b"/", 3)[-1]
        if target == flow.request.data.path:  # A page that reloads itself is no witness of itself.
            return known
        encoding = self._read_as.get(hash(target))
        return known._replace(referrer=encoding or None, has_unseen_referrer=encoding is None)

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
        if made.case and made.case.in_force and not made.charset and encoding not in self.known.page_labels:
            self.known = self.known._replace(page_labels=self.known.page_labels | {encoding})

    def learn(self, lesson: str, memory: SiteMemory) -> None:
        counts = self.known.counts
        if len(counts) != 1 or counts.get(lesson, 0) < _ENOUGH_PAGES:
            memory._learn(self.name, lesson)
            self.known = self.known._replace(counts=memory.counts(self.name))


def _read_without_us(made: Plan) -> str | None:
    case = made.case
    assert case
    if case.has_bom:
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
            site.follow(journal, self._settings)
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
