"""Convert a body while it streams, to the encoding that its headers have already promised."""

import codecs
import re
from collections.abc import Callable

import unbake
from unbake._encodings.decoders import incremental_decoder
from unbake._encodings.table import ENCODINGS
from unbake._response import inertness
from unbake._web.content_codings import CodingError, Inflater, LimitError
from unbake_proxy._flow.rules import MAX_BODY_BYTES, SURE
from unbake_proxy._flow.subject import Subject

# Bytes kept of the page's start, where a late meta tag may be.
_HEAD_BYTES = 256 * 1024
# Bytes of text after which the best guess is final, sure or not.
_EVIDENCE_BYTES = 16 * 1024
# Bytes of an unfinished line that wait for more evidence. Nothing but the next chunk can release them.
_HELD_BYTES = 256
_TELLING = re.compile(rb"[\x80-\xff\x1b]|~\{")
# Bytes of ASCII kept from before the first telling byte, since they may be the start of its word.
_CONTEXT_BYTES = 64
# Sure pages, all in one encoding, before a site's unseen page is taken to be in it too.
_PAGES_TO_PROMISE = 2


def promised_encoding(subject: Subject, memory: unbake.SiteMemory) -> str:
    """What to call a page before any of its text is seen.

    Forms are sent in the page's encoding, so a site that has only ever used one keeps it.
    """
    counts = memory.counts(subject.site)
    if subject.essence == "text/html" and len(counts) == 1 and sum(counts.values()) >= _PAGES_TO_PROMISE:
        encoding = ENCODINGS[next(iter(counts))]
        if encoding.in_browsers and encoding.family in ("single-byte", "multi-byte"):
            return encoding.name
    return "UTF-8"


class Converter:
    """A mitmproxy `stream` callable. With no `source` it detects one as the text comes."""

    def __init__(
        self,
        subject: Subject,
        memory: unbake.SiteMemory,
        *,
        source: str | None,
        target: str,
        on_fault: Callable[[str], None],
        on_cut: Callable[[], None],
    ) -> None:
        self._subject = subject
        self._memory = memory
        self._target = target
        self._on_cut = on_cut
        self._on_fault = on_fault
        self._inflater = Inflater(subject.codings)
        self._is_settled = source is not None
        self._source = target
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = self._context = self._evidence = self._held = b""
        self._is_cut = False
        self._read_as(source or target)

    def __call__(self, chunk: bytes) -> list[bytes]:
        """An empty chunk is the end. An empty result is `[]`, since `b""` would end a chunked response."""
        if self._is_cut:
            return []
        try:
            data = b"".join(self._inflater.inflate(chunk, MAX_BODY_BYTES * 4))
        except LimitError:
            return self._cut("one chunk inflates past the limit")
        except CodingError:
            return self._cut("the content coding is damaged")
        try:
            converted = self._convert(data, is_last=not chunk)
        except Exception as error:  # Raising here would hang the client.
            self._on_fault(f"fault, so the rest passes unconverted: {error!a}")
            converted = self._held + data
            self._held, self._is_settled, self._decoder = b"", True, None
        return [converted] if converted else []

    def _cut(self, reason: str) -> list[bytes]:
        self._is_cut = True
        self._on_fault(f"{reason}, so the response is cut off")
        self._on_cut()
        return []

    def _convert(self, data: bytes, *, is_last: bool) -> bytes:
        plain = b""
        if not self._is_settled:
            plain, data = self._weigh(data, is_last=is_last)
        if self._decoder is None:
            return plain + data
        text = self._decoder.decode(data, is_last)
        return plain + text.encode(ENCODINGS[self._target].codec, "xmlcharrefreplace")

    def _weigh(self, data: bytes, *, is_last: bool) -> tuple[bytes, bytes]:
        """Improve the guess. Returns leading ASCII, which needs none, and what may now be decoded."""
        plain = b""
        if not self._evidence:
            telling = _TELLING.search(data)
            start = telling.start() if telling else len(data)
            plain, data = data[:start], data[start:]
            self._context = (self._context + plain)[-_CONTEXT_BYTES:]
            self._head += plain[: _HEAD_BYTES - len(self._head)]
            if not data:
                return plain, b""
        self._evidence += data
        data, self._held = self._held + data, b""
        self._guess(is_final=is_last or len(self._evidence) >= _EVIDENCE_BYTES)
        if not self._is_settled:
            # Neither byte is ever the second of a character, so the guess may change after them.
            end = max(data.rfind(b">"), data.rfind(b"\n")) + 1
            if len(data) - end <= _HELD_BYTES:
                data, self._held = data[:end], data[end:]
        return plain, data

    def _guess(self, *, is_final: bool) -> None:
        head = self._head if len(self._head) < _HEAD_BYTES else self._head + b"\n" + self._context
        seen = head + self._evidence
        subject = self._subject
        detection = unbake.detect(
            seen, content_type=subject.essence, url=subject.url, memory=self._memory._copy_for(subject.url)
        )
        encoding, is_sure = detection.encoding or "US-ASCII", detection.confidence >= SURE
        # Only a whole page can be checked for markup that a risky reading would add.
        is_refused = inertness.is_risky(seen, encoding) and not (is_sure and subject.essence == "text/plain")
        if is_refused or ENCODINGS[encoding].family in ("ascii", "wide", "ebcdic"):
            encoding, is_sure = "UTF-8", False
        if seen.isascii() and not is_sure:
            # A stray escape or `~{` is no evidence, and must not use up the room for some.
            self._evidence = self._evidence[-_HELD_BYTES:]
            return
        self._read_as(encoding)
        if is_sure:  # Only now may the page teach its site's memory.
            unbake.detect(seen, content_type=subject.essence, url=subject.url, memory=self._memory)
        if is_sure or is_final:
            self._is_settled = True
            self._head = self._evidence = b""

    def _read_as(self, encoding: str) -> None:
        if encoding != self._source:
            self._source = encoding
            self._decoder = None if encoding == self._target else incremental_decoder(encoding)
