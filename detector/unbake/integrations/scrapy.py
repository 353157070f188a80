"""Right `response.text` for Scrapy: `ADDONS = {"unbake.integrations.scrapy.Addon": 0}`."""

from collections import deque
from pathlib import Path
from typing import Any, Self

from unbake._atomic_write import check_replaceable, replacing
from unbake._detection.filters import LanguageFilter
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory
from unbake._extras import needs_extra
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._web import content_codings, media_types
from unbake.integrations._responses import Crawl, LazyDetection

with needs_extra("scrapy"):
    from scrapy import Request, signals
    from scrapy.crawler import Crawler
    from scrapy.exceptions import IgnoreRequest
    from scrapy.http import HtmlResponse, Response, TextResponse
    from scrapy.settings import BaseSettings
    from scrapy.utils.httpobj import urlparse_cached

    # isort: split
    from itemadapter.adapter import DictAdapter, ItemAdapter

    from unbake.integrations._scrapy_text import read_as

__all__ = ["Addon", "DecodingMiddleware", "LanguageMiddleware"]


class Addon:
    def update_settings(self, settings: BaseSettings) -> None:
        middlewares = settings["DOWNLOADER_MIDDLEWARES"]
        # A response meets the highest number first. We decode after decompression (590) and before meta
        # refresh (580) reads the text. We drop pages only after meta refresh and retries (550).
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
    """Sets each text response's encoding, and puts the `Detection` in `meta["unbake"]`.

    The body and headers never change: pipelines save them, and XML parsers read the prolog.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._crawl = Crawl(memory=SiteMemory())
        self._summary = None
        if path := crawler.settings.get("UNBAKE_SUMMARY"):
            self._summary, self._summary_path = CrawlSummary(), Path(path).absolute()
            # A path that cannot be written fails now, and not at the end of a long crawl.
            self._summary_path.parent.mkdir(parents=True, exist_ok=True)
            check_replaceable(self._summary_path)
            crawler.signals.connect(self._write_summary, signals.spider_closed)

    def process_response(self, request: Request, response: Response, spider: Any = None) -> Response:
        request.meta.pop("unbake", None)  # redirects and retries inherit it
        content_type = _header(response, "Content-Type") or None
        if not _has_text(response, content_type):
            return response
        found = LazyDetection(self._crawl, response.url, response.status, content_type).detect(response.body)
        request.meta["unbake"] = found
        self._count(f"method/{found.method}")
        if found.encoding is None:
            return response
        self._count(f"encoding/{found.encoding}")
        if found.declared not in (None, found.encoding):
            self._count("overruled")
        if self._summary:
            self._summary.add(response.url, found, status=response.status, content_type=content_type)
        return read_as(response, found.encoding)

    def _write_summary(self) -> None:
        assert self._summary
        with replacing(self._summary_path) as file:
            file.writelines(map(json_line, self._summary.rows()))


def _header(response: Response, name: str) -> str:
    return b", ".join(response.headers.getlist(name)).decode("latin-1")


def _has_text(response: Response, content_type: str | None) -> bool:
    # A coding is left where decompression is switched off, or Scrapy lacks the library for it.
    if not response.body or content_codings.parse(_header(response, "Content-Encoding")):
        return False
    essence = media_types.parse(content_type).essence
    # Scrapy also knows text by its file name or its start.
    return (
        isinstance(response, TextResponse)
        or essence in (None, *media_types.UNKNOWN)
        or media_types.is_text(essence)
    )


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


class _DetectionAdapter(DictAdapter):
    """Makes a `Detection` an item, which Scrapy's exporters and `ItemAdapter.asdict` write as a dict."""

    def __init__(self, item: Detection) -> None:
        super().__init__(item.as_dict())

    @classmethod
    def is_item(cls, item: Any) -> bool:
        return isinstance(item, Detection)

    @classmethod
    def is_item_class(cls, item_class: type) -> bool:
        return issubclass(item_class, Detection)


ItemAdapter.ADAPTER_CLASSES = deque([*ItemAdapter.ADAPTER_CLASSES, _DetectionAdapter])
