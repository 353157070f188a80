"""Right `response.text` for Scrapy: `ADDONS = {"unbake.integrations.scrapy.Addon": 0}`."""

from typing import Any, Self

import unbake
from unbake._detection.filters import LanguageFilter
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._extras import needs_extra
from unbake._web import media_types

with needs_extra("scrapy"):
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.exceptions import IgnoreRequest
    from scrapy.http import HtmlResponse, Response, TextResponse
    from scrapy.responsetypes import responsetypes
    from scrapy.settings import BaseSettings
    from scrapy.utils.httpobj import urlparse_cached

__all__ = ["Addon", "DecodingMiddleware", "LanguageMiddleware"]

# Left on a response when decompression is switched off, or Scrapy lacks the library for it.
_COMPRESSIONS = (b"gzip", b"x-gzip", b"deflate", b"br", b"zstd")


class Addon:
    def update_settings(self, settings: BaseSettings) -> None:
        middlewares = settings["DOWNLOADER_MIDDLEWARES"]
        # Responses go down the numbers. We decode after decompression (590) and before meta refresh (580)
        # reads the text, and drop after that and retries (550) have had their turn.
        for name, place in (("DecodingMiddleware", 585), ("LanguageMiddleware", 545)):
            if (path := f"{__name__}.{name}") not in middlewares and globals()[name] not in middlewares:
                middlewares[path] = place


class _Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _count(self, key: str) -> None:
        assert self._crawler.stats is not None
        self._crawler.stats.inc_value(f"unbake/{key}")


class DecodingMiddleware(_Middleware):
    """Sets each text response's encoding, and puts the `Detection` in `meta["unbake"]`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._memory = unbake.SiteMemory()

    def process_response(self, request: Request, response: Response, spider: Any = None) -> Response:
        request.meta.pop("unbake", None)  # redirects and retries inherit it
        content_type = _content_type_of(response)
        essence = media_types.parse(content_type).essence
        may_be_text = isinstance(response, TextResponse) or essence is None or media_types.is_text(essence)
        is_compressed = (response.headers.get("Content-Encoding") or b"").lower() in _COMPRESSIONS
        if not may_be_text or is_compressed or not response.body:
            return response

        found = unbake.detect(response.body, content_type=content_type, url=response.url, memory=self._memory)
        request.meta["unbake"] = found
        self._count(f"method/{found.method}")
        if found.encoding is None:
            return response
        self._count(f"encoding/{found.encoding}")
        if found.declared not in (None, found.encoding):
            self._count("overruled")
        return self._readable(response, found.encoding)

    def _readable(self, response: Response, encoding: str) -> Response:
        text = decode_as(response.body, encoding)
        row = ENCODINGS[encoding]
        # Links and forms are sent in the response's encoding, so it is kept wherever a browser keeps it.
        if isinstance(response, TextResponse) and row.in_browsers and row.family != "wide":
            labelled = _rebuilt(
                response, type(response), encoding="utf-8" if row.family == "ascii" else row.codec
            )
            if labelled.text == text:
                return labelled

        self._count("transcoded")
        body = text.encode()
        headers = response.headers.copy()
        if "Content-Length" in headers:
            headers["Content-Length"] = str(len(body))
        if media_types.parse(content_type := _content_type_of(response)).essence:
            headers["Content-Type"] = media_types.with_charset(content_type, "utf-8").encode("latin-1")
        kind = type(response)
        if not issubclass(kind, TextResponse):
            guess = responsetypes.from_body(body)
            kind = guess if issubclass(guess, TextResponse) else TextResponse
        return _rebuilt(response, kind, body=body, headers=headers, encoding="utf-8")


class LanguageMiddleware(_Middleware):
    """Drops HTML pages that are in none of `UNBAKE_LANGUAGES`, or of `meta["unbake_languages"]`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._wanted = LanguageFilter(crawler.settings.getlist("UNBAKE_LANGUAGES"))

    def process_response(self, request: Request, response: Response, spider: Any = None) -> Response:
        own = request.meta.get("unbake_languages")
        wanted = self._wanted if own is None else LanguageFilter([own] if isinstance(own, str) else own)
        found = request.meta.get("unbake")
        # Error pages and robots.txt steer the crawl, whatever their language.
        is_page = isinstance(response, HtmlResponse) and response.status == 200
        if not (wanted and found and is_page) or urlparse_cached(request).path == "/robots.txt":
            return response
        if found.language is None or wanted.allows(found.language):
            return response
        self._count(f"dropped/{found.language}")
        raise IgnoreRequest(f"{response.url} is in {found.language}, which is not in UNBAKE_LANGUAGES")


def _rebuilt(response: Response, kind: type[TextResponse], **changes: Any) -> TextResponse:
    """`Response.replace` would first ask for the old encoding, and so run Scrapy's own detector."""
    kept = {name: getattr(response, name) for name in response.attributes if name not in changes}
    return kind(**kept, **changes)


def _content_type_of(response: Response) -> str:
    return b", ".join(response.headers.getlist("Content-Type")).decode("latin-1")
