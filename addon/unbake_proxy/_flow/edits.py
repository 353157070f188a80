"""The changes that a verdict makes to a response."""

import functools

from mitmproxy import http

from unbake._encodings.decoders import decode_as
from unbake._web import media_types

# They describe the bytes that the server sent.
_STALE_HEADERS = (
    "accept-ranges",
    "content-digest",
    "content-encoding",
    "content-md5",
    "digest",
    "repr-digest",
    "unencoded-digest",
)


def label(response: http.Response, content_type: str | None, encoding: str) -> None:
    fields = response.headers.fields
    places = [place for place, (name, _) in enumerate(fields) if name.lower() == b"content-type"]
    value = _with_charset(content_type, encoding)
    if len(places) == 1:  # mitmproxy's own way takes three times as long.
        place = places[0]
        response.headers.fields = (*fields[:place], (fields[place][0], value), *fields[place + 1 :])
    else:
        response.headers["Content-Type"] = value


@functools.lru_cache(maxsize=256)
def _with_charset(content_type: str | None, encoding: str) -> bytes:
    return media_types.with_charset(content_type, encoding).encode("utf-8", "surrogateescape")


def transcode(response: http.Response, body: bytes, encoding: str) -> None:
    """Replace a buffered body by its text in UTF-8."""
    response.raw_content = utf8 = decode_as(body, encoding).encode()
    _disown_bytes(response)
    if "transfer-encoding" not in response.headers:
        response.headers["Content-Length"] = str(len(utf8))


def unframe(request: http.Request, response: http.Response) -> None:
    """Make the headers fit a streamed body whose bytes and length will change."""
    _disown_bytes(response)
    response.headers.pop("content-length", None)
    # HTTP/2 frames the body itself and HTTP/1.0 ends it by closing.
    if request.is_http11 and response.is_http11:
        response.headers["Transfer-Encoding"] = "chunked"


def _disown_bytes(response: http.Response) -> None:
    for name in _STALE_HEADERS:
        response.headers.pop(name, None)
    etag = response.headers.get("etag")
    if etag and not etag.startswith("W/"):
        response.headers["etag"] = f"W/{etag}"
