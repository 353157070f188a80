"""Right `.text` for requests: `session = install(requests.Session())`."""

from collections.abc import Iterator
from typing import Any, TypeVar, Unpack

from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._extras import needs_extra
from unbake.integrations._responses import Crawl, LazyDetection, Options, adopt, new_crawl

with needs_extra("requests"):
    import requests

__all__ = ["detection", "hook", "install"]

_Session = TypeVar("_Session", bound=requests.Session)


def install(session: _Session, **options: Unpack[Options]) -> _Session:
    """Make the session's responses decode themselves with unbake, and return the session."""
    ours = _Hook(new_crawl(options))
    # requests takes a bare callable here, or any iterable of them.
    theirs: Any = session.hooks.get("response") or []
    others = [theirs] if callable(theirs) else theirs
    session.hooks["response"] = [ours, *(each for each in others if not isinstance(each, _Hook))]
    return session


def hook(response: requests.Response, **_: object) -> requests.Response:
    """The same for one request: `requests.get(url, hooks={"response": hook})`."""
    return response if isinstance(response, _Response) else _Hook(Crawl())(response)


def detection(response: requests.Response) -> Detection:
    """What unbake makes of the response. This reads the body, unless it was streamed as text."""
    lazy = vars(response).get("_detection") or _new_detection(Crawl(), response)
    return lazy.found or lazy.detect(response.content or b"")


def _new_detection(crawl: Crawl, response: requests.Response) -> LazyDetection:
    return LazyDetection(crawl, response.url, response.status_code, response.headers.get("Content-Type"))


class _Hook:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl

    def __call__(self, response: requests.Response, **_: object) -> requests.Response:
        adopt(response, _Response)
        vars(response).update(_detection=_new_detection(self._crawl, response), _is_settled=False)
        return response


class _Response(requests.Response):
    # An unpickled response has these defaults, since requests pickles only its own attributes.
    _detection: LazyDetection | None = None
    _is_settled = True  # We or the user have set `encoding`. Until then it holds requests' own guess.

    @property
    def content(self) -> bytes:
        body: bytes = super().content
        if self._detection:
            self._detection.body_arrived(body)
        return body

    @property
    def encoding(self) -> str | None:
        if self._detection and not self._is_settled and isinstance(self._content, bytes):
            self.encoding = self._detection.detect(self._content).codec or vars(self)["encoding"]
        encoding: str | None = vars(self)["encoding"]
        return encoding

    @encoding.setter
    def encoding(self, codec: str | None) -> None:
        vars(self).update(encoding=codec, _is_settled=True)

    @property
    def apparent_encoding(self) -> str | None:
        return detect(self.content or b"", url=self.url).codec

    @property
    def text(self) -> str:
        # requests asks for the encoding before it reads the body.
        return super().text if self.content else ""

    def json(self, **kwargs: Any) -> Any:
        self.content  # noqa: B018 (as for `text`)
        return super().json(**kwargs)

    def iter_content(self, chunk_size: int | None = 1, decode_unicode: bool = False) -> Iterator[Any]:
        if not decode_unicode:
            return super().iter_content(chunk_size)
        if self._is_settled or self._detection is None or isinstance(self._content, bytes):
            return super().iter_content(chunk_size, decode_unicode=True)
        return self._detection.stream_decoder().decode_all(super().iter_content(chunk_size))
