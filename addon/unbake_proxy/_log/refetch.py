"""The pages that the proxy must fetch whole, with no If-None-Match or If-Modified-Since.

A 304 would leave the browser with the label that it has cached.
"""

from collections.abc import Iterable

from mitmproxy import http

from unbake_proxy._log.pins import LEAVE, Pattern, Pin, PinSet, clean_path

_MEDIA = ("image/", "video/", "audio/", "font/")


class Refetch:
    def __init__(self) -> None:
        self.is_active = False  # While this is false, no request needs to ask `covers`.
        self._ever_pinned = PinSet()

    def drop_conditions(self, flow: http.HTTPFlow, site: str) -> None:
        request = flow.request
        may_be_text = request.method == "GET" and not request.headers.get("accept", "").startswith(_MEDIA)
        if flow.live and may_be_text and self.covers(site, clean_path(request.data.path)):
            request.headers.pop("if-none-match", None)
            request.headers.pop("if-modified-since", None)

    def covers(self, site: str, path: str) -> bool:
        patterns = (pin.pattern for pin in self._ever_pinned.on_site(site))
        return any(pattern.covers_page(path, pattern.query or "") for pattern in patterns)

    def add_pinned(self, patterns: Iterable[Pattern]) -> None:
        """Cover these until the proxy stops. A browser's cache outlasts a pin that is removed."""
        patterns = {*patterns, *(pin.pattern for pin in self._ever_pinned)}
        self._ever_pinned = PinSet(Pin(pattern, LEAVE) for pattern in patterns)
        self.is_active |= bool(patterns)
