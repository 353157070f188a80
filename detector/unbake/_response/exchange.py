"""What the headers of a request and its response say: who will read the body, and as what."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from unbake._encodings.labels import browser_encoding
from unbake._web import content_codings, media_types

Fields = Sequence[tuple[bytes, bytes]]
Headers = dict[bytes, bytes]  # by lower-case name, with repeated ones joined


class Reader(NamedTuple):
    """Who reads a response, and what it does with the body."""

    name: str
    navigates: bool = False  # a window or a frame loads it
    displays: bool = False  # it shows the body, and surely does not save it
    may_inherit: bool = False  # with no label, it may use the encoding of the page in the Referer
    assumes_utf8: bool = False


PAGE = Reader("page", navigates=True, displays=True)
# On plain HTTP, Chromium asks for a frame just as it does for a clicked link.
FRAME = Reader("frame", navigates=True, displays=True, may_inherit=True)
# A link in Firefox, or what a service worker passes on: a page, a frame or a download.
LINK = Reader("link", navigates=True, may_inherit=True)
DOWNLOAD = Reader("download", assumes_utf8=True)  # `<a download>`, or a crawler that poses as a browser
SCRIPT = Reader("script", may_inherit=True)  # or a style sheet
TRACK = Reader("track", assumes_utf8=True)
# `fetch` or XMLHttpRequest. It may inherit, since a service worker can show a fetched page in a frame later.
FETCH = Reader("data", may_inherit=True, assumes_utf8=True)
CLIENT = Reader("client")  # not a browser

# Every header that `_reader` and `keeps_body` read, so that a cache gives no crawler a browser's UTF-8 copy.
VARY = (
    b"Accept, Cache-Control, Priority, Range, Referer, Sec-Fetch-Dest, Sec-Fetch-Mode, Sec-Fetch-Site,"
    b" Sec-Purpose, Upgrade-Insecure-Requests, User-Agent"
)

Kind = Literal["page", "script", "style", "feed", "data", "track"]

# Characters. The longest real values, with a boundary or a profile URL, stay near 200.
MAX_CONTENT_TYPE = 1024
_MAX_ESSENCE = 100
HEAD = "HEAD request"
_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_NO_WHOLE_BODY = frozenset((101, 204, 205, 206, 304))
_READERS_BY_DESTINATION: dict[bytes, Reader] = {
    **dict.fromkeys((b"script", b"style", b"worker", b"sharedworker", b"serviceworker"), SCRIPT),
    **dict.fromkeys((b"frame", b"iframe", b"object", b"embed"), FRAME),
    b"track": TRACK,
}


class Media(NamedTuple):
    """A Content-Type, parsed once for all the responses that have it."""

    value: str | None
    essence: str | None  # such as "text/html". None where browsers sniff the type
    kind: Kind
    is_text: bool
    charset: str | None  # as a browser takes it, which may be "replacement" or "x-user-defined"
    exemption: str | None


class Exchange(NamedTuple):
    reader: Reader
    status: int
    path: str
    media: Media
    codings: tuple[str, ...]
    exemption: str | None  # why the body is not examined
    is_attachment: bool
    request_headers: Headers
    response_headers: Headers
    has_other_editor: bool = False  # another addon is changing the body as it streams

    @property
    def has_text(self) -> bool:
        """Whether there is a body for the detector to examine."""
        return self.media.is_text and not self.exemption

    @property
    def may_name_a_file(self) -> bool:
        return b"content-disposition" in self.response_headers or "%" in self.path

    @property
    def is_page(self) -> bool:
        """Whether it is one of its site's own pages, and not an error page or data."""
        is_shown = self.reader.navigates or self.reader is CLIENT
        return is_shown and media_types.speaks_for_its_site(self.status, self.media.essence, self.path)

    @property
    def is_loaded_as_code(self) -> bool:
        """Whether a browser asks for it as a script or style, and may check its bytes against a hash."""
        asked = self.request_headers
        return self.reader is SCRIPT and (b"sec-fetch-dest" in asked or _is_browser(asked))

    @property
    def forbids_rewriting(self) -> bool:
        caching = self.response_headers.get(b"cache-control", b"").lower()
        return self.has_other_editor or b"no-transform" in caching or self.is_attachment

    @property
    def keeps_body(self) -> bool:
        caching = self.request_headers.get(b"cache-control", b"").lower()
        return self.forbids_rewriting or b"no-transform" in caching or b"range" in self.request_headers


def by_name(fields: Fields) -> Headers:
    headers: Headers = {}
    for name, value in fields:
        key = name.lower()
        headers[key] = headers[key] + b", " + value if key in headers else value
    return headers


def read_exchange(
    status: int, response_headers: Headers, request_headers: Headers, path: str = "/", is_head: bool = False
) -> Exchange:
    media = _media(response_headers.get(b"content-type", b"")[: MAX_CONTENT_TYPE + 1])
    reader = _reader(request_headers, media.kind)
    coding = response_headers.get(b"content-encoding")
    codings = content_codings.parse(coding[:MAX_CONTENT_TYPE].decode("latin-1")) if coding else ()
    # RFC 6266 takes every type but "inline" as an attachment. Browsers show one with only `filename=a.txt`.
    disposition = response_headers.get(b"content-disposition", b"").partition(b";")[0].strip().lower()
    is_attachment = disposition not in (b"", b"inline") and b"=" not in disposition
    exemption: str | None
    if codings is None:
        exemption = "unknown content coding, or too many"
    elif is_head:
        exemption = HEAD
    elif status in _NO_WHOLE_BODY:
        exemption = f"status {status}"
    elif status in _REDIRECTS and b"location" in response_headers:
        exemption = "redirect"
    elif is_attachment:
        exemption = "download"
    else:
        exemption = media.exemption or (None if media.essence else _why_not_sniffed(response_headers, reader))
    return Exchange(
        reader,
        status,
        path,
        media,
        codings or (),
        exemption,
        is_attachment,
        request_headers,
        response_headers,
    )


def _why_not_sniffed(response_headers: Headers, reader: Reader) -> str | None:
    if b"nosniff" in response_headers.get(b"x-content-type-options", b"").lower():
        return "no Content-Type, and sniffing is forbidden"
    # A script would see the type that we made up, and XMLHttpRequest would stop reading the body as XML.
    return "no Content-Type, and only pages are sniffed" if reader in (SCRIPT, FETCH, DOWNLOAD) else None


def _reader(headers: Headers, kind: Kind) -> Reader:
    destination, mode = headers.get(b"sec-fetch-dest"), headers.get(b"sec-fetch-mode")
    is_navigation = mode == b"navigate" or b"upgrade-insecure-requests" in headers
    # What a service worker passes on has an empty destination, but keeps its mode.
    if kind in ("script", "style") and not is_navigation and (destination != b"empty" or mode == b"no-cors"):
        return SCRIPT
    if destination:
        reader = _READERS_BY_DESTINATION.get(destination)
        if reader is FRAME and headers.get(b"sec-fetch-site") != b"same-origin":
            return PAGE
        if destination == b"document":
            return _top_level(headers)
        return reader or (LINK if is_navigation else PAGE if b"sec-purpose" in headers else FETCH)
    # Browsers send no Sec-Fetch-* to plain HTTP sites. docs/proxy.md lists what they do send.
    accept = headers.get(b"accept")
    if accept and accept.startswith(b"text/css"):
        return SCRIPT
    if is_navigation:
        if b"Firefox/" in headers.get(b"user-agent", b""):
            return FRAME if headers.get(b"priority", b"").startswith(b"u=4") else _top_level(headers)
        return FRAME if b"referer" in headers else PAGE
    if not _is_browser(headers):
        return CLIENT
    if accept is None:
        return DOWNLOAD
    return TRACK if kind == "track" else FETCH


def _is_browser(headers: Headers) -> bool:
    """For a script or a fetch. A crawler may say Mozilla too, but its Accept lists XHTML for every file."""
    agent, accept = headers.get(b"user-agent", b""), headers.get(b"accept", b"")
    return agent.startswith(b"Mozilla/") and b"xhtml" not in accept


def _top_level(headers: Headers) -> Reader:
    is_link = b"referer" in headers or headers.get(b"sec-fetch-site", b"none") != b"none"
    return LINK if is_link and b"Firefox/" in headers.get(b"user-agent", b"") else PAGE


@functools.lru_cache(maxsize=256)
def _media(raw: bytes) -> Media:
    if len(raw) > MAX_CONTENT_TYPE:
        reason = f"Content-Type is past the limit of {MAX_CONTENT_TYPE} characters"
        return Media(None, None, "page", True, None, reason)
    value = raw.decode("utf-8", "surrogateescape") or None
    essence, charset = media_types.parse(value)
    essence = None if essence is None or essence in media_types.UNKNOWN else essence[:_MAX_ESSENCE]
    exemption = "event stream" if essence == "text/event-stream" else None
    is_text = essence is None or media_types.is_text(essence)
    browser_charset = browser_encoding(charset) if charset else None
    return Media(value, essence, _kind(essence), is_text, browser_charset, exemption)


def _kind(essence: str | None) -> Kind:
    if essence is None or essence in ("text/html", "text/plain", "application/xhtml+xml"):
        return "page"
    if essence.endswith("script"):
        return "script"
    if essence.endswith(("/rss+xml", "/atom+xml", "/rdf+xml")):
        return "feed"
    return "style" if essence == "text/css" else "track" if essence == "text/vtt" else "data"
