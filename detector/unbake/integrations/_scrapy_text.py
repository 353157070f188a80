"""A Scrapy response with the same body, whose text is read in a given encoding."""

import codecs
import contextlib
from functools import cache, cached_property, partial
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
    is_known_to_scrapy = row.in_browsers and row.family != "escape" and codec not in _WRITING_UTF8
    if is_known_to_scrapy and (labelled := _rebuilt(response, kind, codec)).text == text:
        return labelled
    return _rebuilt(response, _with_our_decoder(cast(Any, kind), codec, encoding), codec)


def _rebuilt(response: Response, kind: type[TextResponse], codec: str) -> TextResponse:
    """`Response.replace` would first ask for the old encoding, and so run Scrapy's own detector."""
    kept = {name: getattr(response, name) for name in response.attributes if name != "encoding"}
    return kind(**kept, encoding=codec)


@cache
def _with_our_decoder(kind: Any, codec: str, read_in: str) -> type[TextResponse]:
    """For an encoding that Scrapy does not know, or a body that it reads differently from a browser."""

    class Decoded(kind):  # type: ignore[misc]
        def __init__(self, *arguments: Any, encoding: str | None = codec, **keywords: Any) -> None:
            # Scrapy's `encoding` argument takes only what browsers have, so ours stays out of it.
            self._is_ours = encoding == codec
            if self._is_ours and isinstance(keywords.get("body"), str):
                keywords["body"] = keywords["body"].encode(codec)
            super().__init__(*arguments, encoding=None if self._is_ours else encoding, **keywords)

        @property
        def encoding(self) -> str:
            return codec if self._is_ours else str(super().encoding)

        @cached_property
        def text(self) -> str:
            if not self._is_ours:
                return str(super().text)
            return str(self.body.decode(codec)) if codec in _WRITING_UTF8 else decode_as(self.body, read_in)

    Decoded.__name__ = Decoded.__qualname__ = kind.__name__
    return Decoded


def _decode(encoding: str, data: Any, errors: str = "strict") -> tuple[str, int]:
    # `replace(body=text)` stores UTF-8 through this codec. A real UTF-16 or EBCDIC page is never that.
    if 0 not in (body := bytes(data)):
        with contextlib.suppress(UnicodeDecodeError):
            return body.decode(), len(body)
    return decode_as(body, encoding), len(body)


def _find_codec(name: str) -> codecs.CodecInfo | None:
    encoding = _WRITING_UTF8.get(name)
    return codecs.CodecInfo(codecs.utf_8_encode, partial(_decode, encoding), name=name) if encoding else None


codecs.register(_find_codec)
