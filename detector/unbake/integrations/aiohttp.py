"""Right `.text()` for aiohttp: `session = install(aiohttp.ClientSession())`."""

from typing import TypeVar, Unpack

from unbake._detection.result import Detection
from unbake._extras import needs_extra
from unbake.integrations._responses import Crawl, LazyDetection, Options, combined, new_crawl

with needs_extra("aiohttp"):
    import aiohttp

__all__ = ["detection", "install"]

_Session = TypeVar("_Session", bound=aiohttp.ClientSession)


def install(session: _Session, **options: Unpack[Options]) -> _Session:
    """Make the session's responses decode themselves with unbake, and return the session."""
    crawl = new_crawl(options)
    # `response_class` is public only in the constructor, and `fallback_charset_resolver` cannot fix a label.
    theirs: type = session._response_class
    base = combined(_Response, theirs)
    session._response_class = type(base.__name__, (base,), {"_crawl": crawl})
    return session


async def detection(response: aiohttp.ClientResponse) -> Detection:
    """What unbake makes of the response. This reads the body."""
    body = await response.read() if response._body is None else response._body
    return _detection_of(response).detect(body)


def _detection_of(response: aiohttp.ClientResponse) -> LazyDetection:
    if (lazy := vars(response).get("_detection")) is None:
        content_type = ", ".join(response.headers.getall("Content-Type", ())) or None
        crawl = getattr(response, "_crawl", Crawl())
        lazy = vars(response)["_detection"] = LazyDetection(
            crawl, str(response.url), response.status, content_type
        )
    return lazy


class _Response(aiohttp.ClientResponse):
    async def read(self) -> bytes:
        body = await super().read()
        _detection_of(self).body_arrived(body)
        return body

    def get_encoding(self) -> str:
        codec = None if self._body is None else _detection_of(self).detect(self._body).codec
        return codec or super().get_encoding()

    async def text(self, encoding: str | None = None, errors: str | None = None) -> str:
        """Bad bytes become U+FFFD, as in a browser, unless the caller names an encoding or `errors`."""
        return await super().text(encoding, errors or ("strict" if encoding else "replace"))
