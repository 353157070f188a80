"""A Scrapy response with the same body, whose text is read in a given encoding."""

import codecs
import contextlib
import functools
from collections.abc import Callable
from typing import Any, cast

from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.responsetypes import responsetypes

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS

# Scrapy writes a page's links and forms in the page's encoding, and in these "?a=1" is not ASCII. Browsers
# write UTF-8 there, so such a page gets a codec that reads its own encoding and writes UTF-8.
_WRITING_UTF8 = {
    f"{row.codec.replace('-', '_')}_writing_utf8": name
    for name, row in ENCODINGS.items()
    if row.recodes_ascii
}


def read_as(response: Response, encoding: str) -> TextResponse:
    text = decode_as(response.body, encoding)
    kind = type(response)
    if not issubclass(kind, TextResponse):
        guess = responsetypes.from_body(text.encode())
        kind = guess if issubclass(guess, TextResponse) else TextResponse
    row = ENCODINGS[encoding]
    codec = row.name if row.is_wide else row.codec.replace("_", "-")  # lxml knows only names with hyphens
    if encoding == "US-ASCII":
        codec = "utf-8"
    if issubclass(kind, HtmlResponse):
        codec = next((name for name, read in _WRITING_UTF8.items() if read == encoding), codec)
    labelled = _rebuilt(response, kind, codec)
    if row.in_browsers and codec not in _WRITING_UTF8 and labelled.text == text:
        return labelled
    return _rebuilt(response, _with_our_decoder(cast(Any, kind), codec, encoding), codec)


def _rebuilt(response: Response, kind: type[TextResponse], codec: str) -> TextResponse:
    """`Response.replace` would first ask for the old encoding, and so run Scrapy's own detector."""
    kept = {name: getattr(response, name) for name in response.attributes if name != "encoding"}
    return kind(**kept, encoding=codec)


@functools.cache
def _with_our_decoder(kind: Any, codec: str, encoding: str) -> type[TextResponse]:
    """For an encoding that Scrapy does not know, or a body that it reads differently from a browser."""

    class Decoded(kind):  # type: ignore[misc]
        _decoded: str | None = None

        @property
        def text(self) -> str:
            if self._decoded is None:
                if self.encoding != codec:  # after `replace(encoding=...)`
                    self._decoded = super().text
                elif codec in _WRITING_UTF8:
                    self._decoded = self.body.decode(codec)
                else:
                    self._decoded = decode_as(self.body, encoding)
            return self._decoded

    Decoded.__name__ = Decoded.__qualname__ = kind.__name__
    return Decoded


def _reader_of(encoding: str) -> Callable[..., tuple[str, int]]:
    def decode(data: Any, errors: str = "strict") -> tuple[str, int]:
        # `replace(body=text)` stores UTF-8 through this codec. A real UTF-16 or EBCDIC page is never that.
        if 0 not in (body := bytes(data)):
            with contextlib.suppress(UnicodeDecodeError):
                return body.decode(), len(body)
        return decode_as(body, encoding), len(body)

    return decode


def _find_codec(name: str) -> codecs.CodecInfo | None:
    encoding = _WRITING_UTF8.get(name)
    return codecs.CodecInfo(codecs.utf_8_encode, _reader_of(encoding), name=name) if encoding else None


codecs.register(_find_codec)
