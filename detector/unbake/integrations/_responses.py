"""What the adapters for HTTP clients share: an encoding worked out on first use, and decoding of streams."""

import codecs
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypedDict

import unbake
from unbake._encodings.decoders import Bytes, decode_as, incremental_decoder
from unbake._encodings.table import ENCODINGS
from unbake._text.decode import text_encoding
from unbake._web import media_types

_SURE = 0.99
# Non-ASCII bytes, about a paragraph. A sure answer on this many stands for the rest of the stream.
_ENOUGH_EVIDENCE = 256
# Non-ASCII bytes. Legacy text of this length is hardly ever valid UTF-8.
_ENOUGH_FOR_UTF8 = 8
# Bytes of leading ASCII that are kept, for the declaration in them.
_HEAD_BYTES = 16 * 1024
# Bytes. With a sample this large the best answer is taken, sure or not.
_SAMPLE_BYTES = 64 * 1024
# Bytes. Less than this cannot part UTF-16 from UTF-32, or from text with NUL bytes.
_ENOUGH_FOR_UTF16 = 256
_LONGEST_BOM = 4
# Bytes on each side of a telling byte: enough for its word.
_CONTEXT_BYTES = 32
# What reads differently in some encoding: all but printable ASCII, and the start of an HZ shift.
_TELLING = re.compile(rb"[^\t\n\r -~]|~(?:\{|\Z)")


class Hints(TypedDict, total=False):
    content_type: str | None
    url: str | None
    language: str | None
    candidates: tuple[str, ...] | None
    memory: unbake.SiteMemory | None


def client_hints(
    language: str | None, candidates: Iterable[str] | None, memory: unbake.SiteMemory | None
) -> Hints:
    """Hints for all of a client's responses. A bad one raises here, not at the first response."""
    if candidates is not None:
        candidates = (candidates,) if isinstance(candidates, str) else tuple(candidates)
    unbake.detect(b"", language=language, candidates=candidates)
    return Hints(
        language=language, candidates=candidates, memory=unbake.SiteMemory() if memory is None else memory
    )


def adopt(response: Any, subclass: type) -> None:
    """Give a response our methods. A hook runs before the body arrives, so it cannot decide anything yet."""
    if not isinstance(response, subclass):
        theirs: type = type(response)
        response.__class__ = _combined(subclass, theirs)


@functools.cache
def _combined(ours: type, theirs: type) -> type:
    return ours if issubclass(ours, theirs) else type(theirs.__name__, (ours, theirs), {})


class StreamDecoder:
    """Decodes a stream of unknown encoding, holding bytes back only while they are in doubt.

    ASCII passes at once, and whole lines as soon as the answer is sure. Each is decoded by itself, so a
    later line may still change the answer, until there is enough evidence to settle on it.
    """

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._sample = bytearray()
        self._held = bytearray()
        self._next_try = 0
        self._decoder: codecs.IncrementalDecoder | None = None
        if media_types.parse(hints.get("content_type")).essence == "text/event-stream":
            self._decoder = incremental_decoder("UTF-8")  # by the HTML standard, whatever the label

    def decode_all(self, chunks: Iterable[bytes]) -> Iterator[str]:
        yield from filter(None, map(self.feed, chunks))
        if text := self.close():
            yield text

    def feed(self, chunk: bytes) -> str:
        if self._decoder is not None:
            return self._decoder.decode(chunk)
        if not self._held and not _TELLING.search(chunk) and len(self._sample) + len(chunk) > 1:
            # One byte alone might be half of a UTF-16 character.
            self._sample += chunk[: max(0, _HEAD_BYTES - len(self._sample))]
            return chunk.decode("ascii")
        self._held += chunk
        self._sample += chunk
        if not _TELLING.search(self._held) and len(self._sample) > 1:
            return self._release(len(self._held), "US-ASCII")
        # Doubling keeps the work linear when chunks are single bytes.
        is_due = b"\n" in chunk or len(self._held) >= min(self._next_try, _SAMPLE_BYTES)
        return self._try() if is_due and len(self._sample) >= _LONGEST_BOM else ""

    def close(self) -> str:
        text = self._settle() if self._decoder is None else ""
        assert self._decoder is not None
        return text + self._decoder.decode(b"", True)

    def _try(self) -> str:
        self._next_try = 2 * len(self._held)
        sample = bytes(self._sample)
        # The site's memory learns from each sure answer, so it sees only the last.
        found = unbake.detect(sample, **(self._hints | Hints(memory=None)))
        encoding = text_encoding(found)
        family = ENCODINGS[encoding].family
        evidence = len(sample) - len(sample.decode("ascii", "ignore"))
        lines_end = self._held.rfind(b"\n") + 1
        is_full = len(sample) >= _SAMPLE_BYTES

        may_be_wide = b"\0" in sample and len(sample) < _ENOUGH_FOR_UTF16 and found.method != "bom"
        may_be_shifted = b"\x1b$" in self._held and family != "escape" and not is_full
        if may_be_wide or may_be_shifted:
            return ""
        if not evidence and family not in ("escape", "wide", "ebcdic"):  # ASCII with control characters
            text = self._release(len(self._held) if is_full else lines_end, encoding)
            self._sample[_HEAD_BYTES:] = self._held if len(sample) > _HEAD_BYTES else b""
            return text
        if is_full or found.method == "bom":
            return self._settle()
        if found.confidence < _SURE or found.encoding is None:
            return ""
        if evidence >= _ENOUGH_EVIDENCE or (lines_end and family in ("escape", "wide", "ebcdic")):
            return self._settle()
        is_clearly_utf8 = family == "utf-8" and (found.declared == "UTF-8" or evidence >= _ENOUGH_FOR_UTF8)
        if is_clearly_utf8 and not decode_as(self._held, encoding).endswith("\ufffd"):
            return self._release(len(self._held), encoding)
        return self._release(lines_end, encoding)

    def _release(self, end: int, encoding: str) -> str:
        text = decode_as(self._held[:end], encoding)
        del self._held[:end]
        self._next_try = 2 * len(self._held)
        return text

    def _settle(self) -> str:
        sample = bytes(self._sample)
        encoding = text_encoding(unbake.detect(sample, **self._hints))
        if ENCODINGS[encoding].family == "single-byte":
            self._decoder = _SingleByteDecoder(encoding, sample, self._hints | Hints(memory=None))
        else:
            self._decoder = incremental_decoder(encoding)
        held = bytes(self._held)
        self._held.clear()
        self._sample.clear()
        return self._decoder.decode(held)


class _SingleByteDecoder(codecs.IncrementalDecoder):
    """Looks again at each new byte value: one letter may be all that parts windows-1253 from ISO-8859-7."""

    def __init__(self, encoding: str, sample: bytes, hints: Hints) -> None:
        super().__init__("replace")
        self._encoding = encoding
        self._sample = sample
        self._hints = hints
        self._seen = bytes({*range(0x80), *sample})

    def decode(self, input: Bytes, final: bool = False) -> str:  # type: ignore[override]
        chunk = bytes(input)
        if new := set(chunk.translate(None, self._seen)):
            self._seen += bytes(new)
            for place in sorted(map(chunk.index, new)):
                self._sample += b"\n" + chunk[max(0, place - _CONTEXT_BYTES) : place + _CONTEXT_BYTES]
            found = unbake.detect(self._sample, **self._hints).encoding
            if found and ENCODINGS[found].family == "single-byte":
                self._encoding = found
        return decode_as(chunk, self._encoding)
