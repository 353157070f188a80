"""What the headers alone say about a response: whether we look at it, and as what."""

import functools
from dataclasses import dataclass
from typing import Literal

from mitmproxy import http

from unbake._detection.site_memory import site_of
from unbake._web import content_codings, media_types
from unbake_proxy._log.pins import LEAVE, Pin, PinSet, clean_path

Kind = Literal["page", "script", "json"]
_Fields = dict[bytes, bytes]

_SCRIPT_DESTINATIONS = frozenset((b"script", b"style", b"worker", b"sharedworker", b"serviceworker"))
_PAGE_DESTINATIONS = frozenset((b"", b"document", b"iframe", b"frame"))
_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_NO_WHOLE_BODY = frozenset((101, 204, 205, 206, 304))
# Characters. The longest real values, with a boundary or a profile URL, stay near 200.
MAX_CONTENT_TYPE = 1024
_MAX_ESSENCE = 100
_MAX_AUTHORITY = 300  # A host name has at most 253.


@dataclass(slots=True)
class Subject:
    """A response that holds text, or may."""

    url: str  # scheme, host and port only
    site: str
    path: str
    content_type: str | None
    essence: str | None
    kind: Kind = "page"
    codings: tuple[str, ...] = ()
    length: int | None = None
    pin: Pin | None = None
    exemption: str | None = None  # why the body is not looked at
    may_transform: bool = True
    is_navigation: bool = True  # as far as the request tells


def locate(request: http.Request) -> tuple[str, str, str]:
    """A request's URL without a path, its site and its clean path."""
    return _locate(request, _joined(request.headers))


def examine(flow: http.HTTPFlow, response: http.Response, pins: PinSet, *, scripts: bool) -> Subject | None:
    """None for a response that is not text. With `scripts`, scripts and styles are looked at too."""
    headers = _joined(response.headers)
    content_type = headers.get(b"content-type", b"").decode("utf-8", "surrogateescape") or None
    is_overlong = content_type is not None and len(content_type) > MAX_CONTENT_TYPE
    essence = None if is_overlong else media_types.parse(content_type).essence
    if essence is not None and not media_types.is_text(essence):
        return None

    request = flow.request
    asked = _joined(request.headers)
    destination = asked.get(b"sec-fetch-dest", b"")
    subject = Subject(*_locate(request, asked), content_type, essence and essence[:_MAX_ESSENCE])
    subject.kind = _kind(essence or "", destination, asked.get(b"accept", b""))
    subject.is_navigation = destination in _PAGE_DESTINATIONS
    caching = headers.get(b"cache-control", b"") + asked.get(b"cache-control", b"")
    # A script is never transformed, since an integrity attribute may hold its hash.
    subject.may_transform = subject.kind != "script" and b"no-transform" not in caching.lower()
    length = headers.get(b"content-length", b"")
    subject.length = int(length) if length.isdigit() and len(length) < 20 else None
    if pins and (pin := pins.find(subject.site, subject.path)) and pin.encoding:
        subject.pin = pin

    coding = headers.get(b"content-encoding")
    codings = content_codings.parse(coding.decode("latin-1")) if coding else ()
    subject.codings = codings or ()
    if is_overlong:
        subject.exemption = f"Content-Type is past the limit of {MAX_CONTENT_TYPE} characters"
    elif codings is None:
        subject.exemption = "unknown content coding, or too many"
    else:
        subject.exemption = _protocol_exemption(request, response, headers) or _exemption(
            subject, headers, scripts
        )
    return subject


def _protocol_exemption(request: http.Request, response: http.Response, headers: _Fields) -> str | None:
    status = response.status_code
    if request.data.method == b"HEAD":
        return "HEAD request"
    if status in _NO_WHOLE_BODY:
        return f"status {status}"
    if status in _REDIRECTS and b"location" in headers:
        return "redirect"
    if headers.get(b"content-disposition", b"").lower().startswith(b"attachment"):
        return "download"
    return None


def _exemption(subject: Subject, headers: _Fields, scripts: bool) -> str | None:
    if subject.essence == "text/event-stream":
        return "event stream"
    if subject.pin and subject.pin.encoding == LEAVE:
        return f"pin {subject.pin.pattern} says to leave it alone"
    if subject.essence is None:
        # Browsers differ on what a malformed value means, and show a page as plain text under nosniff.
        if subject.content_type:
            return "malformed Content-Type"
        if b"nosniff" in headers.get(b"x-content-type-options", b"").lower():
            return "no Content-Type, and sniffing is forbidden"
        if subject.kind == "script":
            return "script or style with no Content-Type"
    if subject.kind == "script" and not scripts and not subject.pin:
        return "scripts and styles inherit the page's encoding"
    return None


def _kind(essence: str, destination: bytes, accept: bytes) -> Kind:
    is_script = essence == "text/css" or essence.endswith("script")
    if is_script or destination in _SCRIPT_DESTINATIONS or accept.startswith(b"text/css"):
        return "script"
    return "json" if essence.endswith(("/json", "+json")) else "page"


def _joined(headers: http.Headers) -> _Fields:
    """Every header in one pass; mitmproxy's own look-up walks them all for each name."""
    joined: _Fields = {}
    for name, value in headers.fields:
        key = name.lower()
        joined[key] = joined[key] + b", " + value if key in joined else value
    return joined


def _locate(request: http.Request, asked: _Fields) -> tuple[str, str, str]:
    data = request.data
    named = (data.authority or asked.get(b"host", b""))[:_MAX_AUTHORITY]
    url, site = _url_and_site(data.scheme, named, data.host, data.port)
    return url, site, clean_path(data.path)


@functools.lru_cache(maxsize=1024)
def _url_and_site(scheme: bytes, named: bytes, address: str, port: int) -> tuple[str, str]:
    # In SOCKS and transparent modes only the Host header has the name.
    destination = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    for authority in (named.decode("utf-8", "replace"), destination):
        if (site := site_of(f"//{authority}/")) and site.isprintable():
            site = f"{site.rpartition(':')[0]}:{port}"
            return f"{scheme.decode('latin-1')}://{site}/", site
    return "", f"invalid:{port}"
