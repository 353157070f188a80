"""The pages that the proxy must fetch whole, with no If-None-Match or If-Modified-Since.

A 304 would leave the browser with the label that it has cached.
"""

from mitmproxy import http

from unbake_proxy._log.pins import PinSet, clean_path

_MEDIA = ("image/", "video/", "audio/", "font/")


def drop_conditions(flow: http.HTTPFlow, site: str, pins: PinSet) -> None:
    request = flow.request
    may_be_text = request.method == "GET" and not request.headers.get("accept", "").startswith(_MEDIA)
    if flow.live and may_be_text and covers(pins, site, clean_path(request.data.path)):
        request.headers.pop("if-none-match", None)
        request.headers.pop("if-modified-since", None)


def covers(pins: PinSet, site: str, path: str) -> bool:
    return any(pattern.covers_page(path, pattern.query or "") for pattern, _ in pins.on_site(site))
