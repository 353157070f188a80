"""A scene: what a site serves, what a visitor does there, and what the visitor should get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

# The truth of a transfer that the server cuts: the client must learn that it failed.
FAILED = "(failed)"

# By aspect, such as "text /page", "form /frame" or "saved /prices.csv".
Aspects = dict[str, str | bytes]


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str | None = "text/html"
    headers: Sequence[tuple[str, str]] = ()
    status: int = 200
    pauses: Mapping[int, float] = field(default_factory=dict)  # seconds, by offset in the body
    cut_at: int | None = None  # the server hangs up at this offset, unless a range was asked for
    coding: str | None = None
    framing: str = "length"  # or "chunked", "close" or "HTTP/1.0", which has a length; "none" for a 304
    serves_ranges: bool = False
    is_revalidated: bool = False  # The browser caches it, and gets a 304 that repeats the Content-Type.


class Step(NamedTuple):
    """`action` names a method of `visitor.Visitor`."""

    action: str
    path: str = ""
    how: str = ""


class Setup(NamedTuple):
    """How the proxy is started."""

    mode: str = "repair"
    streams: bool = True

    def __str__(self) -> str:
        return self.mode if self.streams else f"{self.mode}, streaming off"

    @property
    def buffers_like_mitmproxy(self) -> bool:
        return self.mode == "observe" or not self.streams


@dataclass
class Scene:
    name: str
    setup: Setup = field(default_factory=Setup)
    browser: str = "chromium"  # or "firefox" or "curl", or Chromium in a locale, as in "chromium-ru"
    protocol: str = "http"  # or "https" or "h2"
    country: str = ""  # the site's top-level domain, if it is a country's
    files: dict[str, Response] = field(default_factory=dict)
    before_restart: list[Step] = field(default_factory=list)  # The proxy is restarted after these steps.
    steps: list[Step] = field(default_factory=list)
    truth: Aspects = field(default_factory=dict)
    typed: str = ""  # into every form
    must_come_right: bool = False
    is_deep_link: bool = False  # The proxy has not seen the home page, so a loss is only reported.
    facets: dict[str, str] = field(default_factory=dict)  # the choices that made it
    # A twin is a site that sends the same bytes and expects something else, so no proxy can serve both.
    twin: "Scene | None" = None
    contested: frozenset[str] = frozenset()  # the aspects on which the twins differ

    def pair_with(self, twin: "Scene", reason: str) -> None:
        assert twin.files == self.files
        aspects = self.truth.keys() | twin.truth.keys()
        contested = frozenset(name for name in aspects if self.truth.get(name) != twin.truth.get(name))
        self.contested, self.facets["twins"] = contested, reason
        self.twin = replace(twin, name=f"{self.name}-twin", contested=contested, facets=self.facets)

    def wrong_in(self, seen: Aspects) -> set[str]:
        return {aspect for aspect, right in self.truth.items() if seen.get(aspect) != right}
