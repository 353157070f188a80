"""What the headers of a request and its response say: who will read the body, and as what."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from unbake._encodings.labels import browser_encoding
from unbake._web import content_codings, media_types
from unbake._web.declarations import Declaration, header_declaration

Fields = Sequence[tuple[bytes, bytes]]
Headers = dict[bytes, bytes]  # by lower-case name, with repeated ones joined

Reader = Literal[
    "page",  # a browser's window, or a frame that inherits nothing
    "frame",  # inherits its parent's encoding
    "page or frame",  # Chromium does not say which on plain HTTP
    "page or download",  # Firefox never says whether a link has the download attribute
    "download",
    "script",  # or style
    "track",
    "fetch",  # a request by a script. On plain HTTP, scripts and tracks look the same
    "client",  # not a browser
    "python",  # a program that decodes with our codecs
]
Kind = Literal["page", "script", "style", "feed", "data", "track"]

# Characters. The longest real values, with a boundary or a profile URL, stay near 200.
MAX_CONTENT_TYPE = 1024
_MAX_ESSENCE = 100
_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_NO_WHOLE_BODY = frozenset((101, 204, 205, 206, 304))
_READERS_BY_DESTINATION: dict[bytes, Reader] = {
    **dict.fromkeys((b"script", b"style", b"worker", b"sharedworker", b"serviceworker"), "script"),
    **dict.fromkeys((b"frame", b"iframe", b"object", b"embed"), "frame"),
    b"track": "track",
}


class Media(NamedTuple):
    """A Content-Type, read once for all the responses that have it."""

    value: str | None
    essence: str | None  # None where browsers sniff
    kind: Kind
    is_text: bool
    label: Declaration | None
    by_browser: (
        str | None
    )  # what a browser makes of the label, which may be "replacement" or "x-user-defined"
    exemption: str | None


class Exchange(NamedTuple):
    reader: Reader
    status: int
    path: str
    media: Media
    codings: tuple[str, ...]
    exemption: str | None  # why the body is not looked at
    is_page: bool  # and so speaks for its site, as feeds, APIs, libraries and error pages do not
    request_headers: Headers
    response_headers: Headers

    @property
    def may_transform(self) -> bool:
        caching = self.response_headers.get(b"cache-control", b"") + self.request_headers.get(
            b"cache-control", b""
        )
        return b"no-transform" not in caching.lower() and b"range" not in self.request_headers

    @property
    def is_attachment(self) -> bool:
        return self.response_headers.get(b"content-disposition", b"").lower().startswith(b"attachment")


def by_name(fields: Fields) -> Headers:
    headers = {name.lower(): value for name, value in fields}
    if len(headers) < len(fields):
        headers = {}
        for name, value in fields:
            key = name.lower()
            headers[key] = headers[key] + b", " + value if key in headers else value
    return headers


def read_exchange(
    status: int,
    response_headers: Headers,
    request_headers: Headers,
    path: str = "/",
    *,
    is_head: bool = False,
    reader: Reader | None = None,
) -> Exchange:
    """With no `reader`, the request's headers tell it."""
    media = _media(response_headers.get(b"content-type", b"")[: MAX_CONTENT_TYPE + 1])
    reader = reader or _reader(request_headers, media.kind)
    coding = response_headers.get(b"content-encoding")
    codings = _codings(coding[:MAX_CONTENT_TYPE]) if coding else ()
    if reader == "python":
        exemption = None
    elif codings is None:
        exemption = "unknown content coding, or too many"
    elif is_head:
        exemption = "HEAD request"
    elif status in _NO_WHOLE_BODY:
        exemption = f"status {status}"
    elif status in _REDIRECTS and b"location" in response_headers:
        exemption = "redirect"
    elif reader == "download" or response_headers.get(b"content-disposition", b"").lower().startswith(
        b"attachment"
    ):
        exemption = "download"
    else:
        exemption = media.exemption or (None if media.essence else _unsniffable(response_headers, reader))
    is_page = media.kind == "page" and status < 400 and reader not in ("script", "track", "fetch")
    return Exchange(
        reader, status, path, media, codings or (), exemption, is_page, request_headers, response_headers
    )


def _unsniffable(response_headers: Headers, reader: Reader) -> str | None:
    if b"nosniff" in response_headers.get(b"x-content-type-options", b"").lower():
        return "no Content-Type, and sniffing is forbidden"
    # A script would see the type that we made up, and XMLHttpRequest would stop reading the body as XML.
    return "no Content-Type, and only pages are sniffed" if reader in ("script", "fetch") else None


def _reader(request_headers: Headers, kind: Kind) -> Reader:
    destination = request_headers.get(b"sec-fetch-dest")
    if kind in ("script", "style") and destination != b"empty":
        return "script"
    if destination:
        reader = _READERS_BY_DESTINATION.get(destination)
        if reader == "frame" and request_headers.get(b"sec-fetch-site") != b"same-origin":
            return "page"
        if destination == b"document":
            return _top_level(request_headers)
        is_navigation = request_headers.get(b"sec-fetch-mode") == b"navigate" and not reader
        return reader or (
            "download" if is_navigation else "page" if b"sec-purpose" in request_headers else "fetch"
        )
    # Browsers send no Sec-Fetch-* to plain HTTP sites. docs/proxy.md lists what they do send.
    accept = request_headers.get(b"accept")
    if accept and accept.startswith(b"text/css"):
        return "script"
    if b"upgrade-insecure-requests" in request_headers:
        if b"Firefox/" in request_headers.get(b"user-agent", b""):
            return (
                "frame"
                if request_headers.get(b"priority", b"").startswith(b"u=4")
                else _top_level(request_headers)
            )
        return "page or frame" if b"referer" in request_headers else "page"
    if not request_headers.get(b"user-agent", b"").startswith(b"Mozilla/") or (accept and b"xhtml" in accept):
        return "client"
    if accept is None:
        return "download"
    return "track" if kind == "track" else "fetch"


def _top_level(request_headers: Headers) -> Reader:
    is_link = b"referer" in request_headers or request_headers.get(b"sec-fetch-site", b"none") != b"none"
    return (
        "page or download" if is_link and b"Firefox/" in request_headers.get(b"user-agent", b"") else "page"
    )


@functools.lru_cache(maxsize=256)
def _media(raw: bytes) -> Media:
    if len(raw) > MAX_CONTENT_TYPE:
        reason = f"Content-Type is past the limit of {MAX_CONTENT_TYPE} characters"
        return Media(None, None, "page", True, None, None, reason)
    value = raw.decode("utf-8", "surrogateescape") or None
    essence, charset = media_types.parse(value)
    essence = None if essence is None or essence in media_types.UNKNOWN else essence[:_MAX_ESSENCE]
    by_browser = browser_encoding(charset) if charset else None
    exemption = "event stream" if essence == "text/event-stream" else None
    is_text = essence is None or media_types.is_text(essence)
    label = header_declaration(value)
    return Media(value, essence, _kind(essence), is_text, label, by_browser, exemption)


def _kind(essence: str | None) -> Kind:
    if essence in (None, "text/html", "text/plain", "application/xhtml+xml"):
        return "page"
    assert essence
    if essence.endswith("script"):
        return "script"
    if essence.endswith(("/rss+xml", "/atom+xml", "/rdf+xml")):
        return "feed"
    return "style" if essence == "text/css" else "track" if essence == "text/vtt" else "data"


@functools.lru_cache(maxsize=32)
def _codings(raw: bytes) -> tuple[str, ...] | None:
    return content_codings.parse(raw.decode("latin-1"))
