"""Right `.text` for requests: `session = install(requests.Session())`."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import unbake
from unbake._extras import needs_extra
from unbake.integrations._responses import Hints, StreamDecoder, adopt, client_hints

with needs_extra("requests"):
    import requests

__all__ = ["hook", "install"]

_Session = TypeVar("_Session", bound=requests.Session)


def install(
    session: _Session,
    *,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: unbake.SiteMemory | None = None,
) -> _Session:
    """Make the session's responses decode themselves with unbake, and return the session."""
    session.hooks["response"].insert(0, _Hook(client_hints(language, candidates, memory)))
    return session


def hook(response: requests.Response, **_: object) -> requests.Response:
    """The same for one request: `requests.get(url, hooks={"response": hook})`."""
    return _Hook(Hints())(response)


class _Hook:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints

    def __call__(self, response: requests.Response, **_: object) -> requests.Response:
        adopt(response, _Response)
        own = Hints(content_type=response.headers.get("Content-Type"), url=response.url)
        vars(response)["_hints"] = self._hints | own
        return response

    def __getstate__(self) -> dict[str, Hints]:
        # Hooks are pickled with their responses, and the site memory belongs to this process.
        return {"_hints": self._hints | Hints(memory=None)}


class _Response(requests.Response):
    # None once the encoding is settled, by us or by the user. Until then `encoding` holds requests' own.
    _hints: Hints | None = None

    @property
    def encoding(self) -> str | None:
        if self._hints is not None and isinstance(self._content, bytes):
            self.encoding = unbake.detect(self._content, **self._hints).codec or vars(self)["encoding"]
        encoding: str | None = vars(self)["encoding"]
        return encoding

    @encoding.setter
    def encoding(self, codec: str | None) -> None:
        vars(self).update(encoding=codec, _hints=None)

    @property
    def apparent_encoding(self) -> str | None:
        return unbake.detect(self.content or b"", url=self.url).codec

    @property
    def text(self) -> str:
        # requests asks for the encoding before it reads the body.
        return super().text if self.content else ""

    def iter_content(self, chunk_size: int | None = 1, decode_unicode: bool = False) -> Iterator[Any]:
        if not decode_unicode:
            return super().iter_content(chunk_size)
        if self._hints is None or isinstance(self._content, bytes):
            return super().iter_content(chunk_size, decode_unicode=True)
        return StreamDecoder(self._hints).decode_all(super().iter_content(chunk_size))
