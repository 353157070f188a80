"""What the adapters for HTTP clients share: a response's detection, worked out on first use."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from unbake._detection.pieces import Detector
from unbake._detection.precedence import Keywords, detect
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory
from unbake._summary import CrawlSummary
from unbake._text.stream import StreamDecoder
from unbake._web import media_types


class Options(TypedDict, total=False):
    """The keywords of each client's `install`."""

    language: str | None
    candidates: Iterable[str] | None
    memory: SiteMemory | None
    summary: CrawlSummary | None


class Crawl(NamedTuple):
    """The hints and the state that all of a client's responses share."""

    language: str | None = None
    candidates: Iterable[str] | None = None
    memory: SiteMemory | None = None
    summary: CrawlSummary | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # It is pickled with each response, and the memory and the summary belong to this process.
        return Crawl, (self.language, self.candidates)


def new_crawl(options: Options) -> Crawl:
    """A bad hint raises here, not at the first response."""
    language, candidates, memory, summary = Crawl(**options)
    if candidates is not None:
        candidates = (candidates,) if isinstance(candidates, str) else tuple(candidates)
    detect(b"", language=language, candidates=candidates)
    return Crawl(language, candidates, memory or SiteMemory(), summary)


class LazyDetection:
    """One response's detection. It is made once, so the site's memory and the summary count it once."""

    def __init__(self, crawl: Crawl, url: str, status: int, content_type: str | None) -> None:
        self._crawl = crawl
        self._url = url
        self._status = status
        self._content_type = content_type
        self._essence = media_types.parse(content_type).essence
        self._summary = crawl.summary if self._essence is None or media_types.is_text(self._essence) else None
        self.found: Detection | None = None

    def detect(self, body: bytes) -> Detection:
        return self.found or self._record(detect(body, **self._hints()))

    def body_arrived(self, body: bytes) -> None:
        """A summary also counts the responses whose text nobody asks for."""
        if self._summary and body:
            self.detect(body)

    def stream_decoder(self) -> StreamDecoder:
        is_utf8 = self._essence == "text/event-stream"  # by the HTML standard, whatever the label
        detector, is_page = Detector(**self._hints()), self._essence == "text/html"
        return StreamDecoder(detector, is_utf8=is_utf8, is_page=is_page, on_close=self._record)

    def _hints(self) -> Keywords:
        language, candidates, memory, _ = self._crawl
        if memory and not media_types.speaks_for_its_site(self._status, self._essence, self._url):
            memory = memory._copy_for(self._url)  # The copy gives the hint, and the memory learns nothing.
        own = Keywords(content_type=self._content_type, url=self._url)
        return {"language": language, "candidates": candidates, "memory": memory, **own}

    def _record(self, found: Detection) -> Detection:
        self.found = found
        if self._summary:
            self._summary.add(self._url, found, status=self._status, content_type=self._content_type)
        return found


def adopt(response: Any, subclass: type) -> None:
    """Give a response our methods. A hook runs before the body arrives, so it cannot decide anything yet."""
    if not isinstance(response, subclass):
        theirs: type = type(response)
        response.__class__ = combined(subclass, theirs)


@functools.cache
def combined(ours: type, theirs: type) -> type:
    """A class with our methods, which keeps those of a subclass that the user has chosen."""
    if issubclass(theirs, ours):
        return theirs
    return ours if issubclass(ours, theirs) else type(theirs.__name__, (ours, theirs), {})
