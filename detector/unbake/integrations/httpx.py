"""Right `.text` for httpx, sync and async: `client = install(httpx.Client())`."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any, TypeVar, Unpack

from unbake._detection.result import Detection
from unbake._extras import needs_extra
from unbake.integrations._responses import Crawl, LazyDetection, Options, adopt, new_crawl

with needs_extra("httpx"):
    import httpx

__all__ = ["detection", "install"]

_Client = TypeVar("_Client", bound=httpx.Client | httpx.AsyncClient)


def install(client: _Client, **options: Unpack[Options]) -> _Client:
    """Make the client's responses decode themselves with unbake, and return the client."""
    crawl = new_crawl(options)

    def hook(response: httpx.Response) -> None:
        adopt(response, _Response)
        vars(response).update(_detection=_new_detection(crawl, response), _is_settled=False)

    async def async_hook(response: httpx.Response) -> None:
        hook(response)

    hooks = client.event_hooks["response"]
    # Installing twice replaces our earlier hook.
    others = [each for each in hooks if getattr(each, "__module__", None) != __name__]
    hooks[:] = [async_hook if isinstance(client, httpx.AsyncClient) else hook, *others]
    return client


def detection(response: httpx.Response) -> Detection:
    """What unbake makes of a response that has been read, or streamed as text."""
    lazy = vars(response).get("_detection") or _new_detection(Crawl(), response)
    return lazy.found or lazy.detect(response.content)


def _new_detection(crawl: Crawl, response: httpx.Response) -> LazyDetection:
    return LazyDetection(crawl, str(response.url), response.status_code, response.headers.get("Content-Type"))


class _Response(httpx.Response):
    _detection: LazyDetection
    _is_settled = True  # We or the user have set `encoding`.

    def read(self) -> bytes:
        return self._arrived(super().read())

    async def aread(self) -> bytes:
        return self._arrived(await super().aread())

    def _arrived(self, body: bytes) -> bytes:
        self._detection.body_arrived(body)
        return body

    @property
    def encoding(self) -> str | None:
        if not self._is_settled and self._is_read:
            self._encoding = self._detection.detect(self.content).codec or super().encoding or "utf-8"
            self._is_settled = True
        return super().encoding

    @encoding.setter
    def encoding(self, value: str) -> None:
        vars(httpx.Response)["encoding"].fset(self, value)
        self._is_settled = True

    @property
    def _is_read(self) -> bool:
        return hasattr(self, "_content")

    def json(self, **kwargs: Any) -> Any:
        try:
            return super().json(**kwargs)
        except ValueError:  # not UTF-8, or the escapes of ISO-2022
            return json.loads(self.text, **kwargs)

    def iter_text(self, chunk_size: int | None = None) -> Iterator[str]:
        if self._is_settled or self._is_read:
            yield from super().iter_text(chunk_size)
            return
        cutter = _Cutter(chunk_size)
        for text in self._detection.stream_decoder().decode_all(self.iter_bytes()):
            yield from cutter.cut(text)
        yield from cutter.cut("", final=True)

    async def aiter_text(self, chunk_size: int | None = None) -> AsyncIterator[str]:
        if self._is_settled or self._is_read:
            async for text in super().aiter_text(chunk_size):
                yield text
            return
        decoder, cutter = self._detection.stream_decoder(), _Cutter(chunk_size)
        async for chunk in self.aiter_bytes():
            for text in cutter.cut(decoder.feed(chunk)):
                yield text
        for text in cutter.cut(decoder.close(), final=True):
            yield text

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_encoding": self.encoding, "_is_settled": True}


class _Cutter:
    """Cuts text into pieces of one size, as httpx promises. None leaves it as it comes."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._rest = ""

    def cut(self, text: str, *, final: bool = False) -> list[str]:
        text = self._rest + text
        size = self._size or len(text) or 1
        end = len(text) if final else len(text) - len(text) % size
        self._rest = text[end:]
        return [text[start : start + size] for start in range(0, end, size)]
