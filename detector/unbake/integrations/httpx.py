"""Right `.text` for httpx, sync and async: `client = install(httpx.Client())`."""

import json
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, TypeVar

import unbake
from unbake._extras import needs_extra
from unbake.integrations._responses import Hints, StreamDecoder, adopt, client_hints

with needs_extra("httpx"):
    import httpx

__all__ = ["install"]

_Client = TypeVar("_Client", bound=httpx.Client | httpx.AsyncClient)


def install(
    client: _Client,
    *,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: unbake.SiteMemory | None = None,
) -> _Client:
    """Make the client's responses decode themselves with unbake, and return the client."""
    hints = client_hints(language, candidates, memory)

    def hook(response: httpx.Response) -> None:
        adopt(response, _Response)
        own = Hints(content_type=response.headers.get("Content-Type"), url=str(response.url))
        vars(response)["_hints"] = hints | own

    async def async_hook(response: httpx.Response) -> None:
        hook(response)

    client.event_hooks["response"].insert(0, async_hook if isinstance(client, httpx.AsyncClient) else hook)
    return client


class _Response(httpx.Response):
    # None once the encoding is settled, by us or by the user.
    _hints: Hints | None = None

    @property
    def encoding(self) -> str | None:
        if self._hints is not None and self._is_read:
            self._encoding = unbake.detect(self.content, **self._hints).codec or super().encoding or "utf-8"
            self._hints = None
        return super().encoding

    @encoding.setter
    def encoding(self, value: str) -> None:
        vars(httpx.Response)["encoding"].fset(self, value)
        self._hints = None

    @property
    def _is_read(self) -> bool:
        return hasattr(self, "_content")

    def json(self, **kwargs: Any) -> Any:
        try:
            return super().json(**kwargs)
        except UnicodeDecodeError:
            return json.loads(self.text, **kwargs)

    def iter_text(self, chunk_size: int | None = None) -> Iterator[str]:
        if self._hints is None or self._is_read:
            yield from super().iter_text(chunk_size)
            return
        cutter = _Cutter(chunk_size)
        for text in StreamDecoder(self._hints).decode_all(self.iter_bytes()):
            yield from cutter.cut(text)
        yield from cutter.cut("", final=True)

    async def aiter_text(self, chunk_size: int | None = None) -> AsyncIterator[str]:
        if self._hints is None or self._is_read:
            async for text in super().aiter_text(chunk_size):
                yield text
            return
        decoder, cutter = StreamDecoder(self._hints), _Cutter(chunk_size)
        async for chunk in self.aiter_bytes():
            for text in cutter.cut(decoder.feed(chunk)):
                yield text
        for text in cutter.cut(decoder.close(), final=True):
            yield text

    def __getstate__(self) -> dict[str, Any]:
        # The site memory in the hints belongs to this process.
        return {**super().__getstate__(), "_encoding": self.encoding, "_hints": None}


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
