"""A body in its encoding, as mending sees it: blocks, words, and the text that they show."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property

from unbake._encodings.decoders import browser_codec
from unbake._encodings.table import ENCODINGS
from unbake._mend.misreadings import decoder_of, resolved

BLOCK = 1 << 16  # bytes looked over at a time, so that no call into C holds the interpreter for long

# The bytes that part words are the second byte of a character in no encoding. A word keeps the spaces and
# question marks after it, which may be bytes of its own that were worn down.
WORD = re.compile(rb"((?:[^\0-/:-?]|&#?\w{2,8};)++[ ?]*+)")
_BLOCK_END = re.compile(rb"[\0- <>]")
_READ_AS = {"US-ASCII": "windows-1252", "gb18030": "GBK"}


class Page:
    def __init__(self, body: bytes, encoding: str, *, references: bool) -> None:
        self.body = body
        self.encoding = _READ_AS.get(encoding, encoding)
        self.is_utf8 = encoding == "UTF-8"
        self.references = references  # whether `&#233;` stands for a character here
        self.decode = decoder_of(self.encoding)
        row = ENCODINGS[self.encoding]
        self._codec = browser_codec(self.encoding) if row.is_single_byte else codecs.lookup(row.codec)

    def blocks(self) -> Iterator[str]:
        """The parts that are not plain ASCII, as text from which `encode` gets the bytes back."""
        start = 0
        while start < len(self.body):
            gap = _BLOCK_END.search(self.body, start + BLOCK, start + 2 * BLOCK)
            end = gap.start() if gap else start + 2 * BLOCK
            block, start = self.body[start:end], end
            if not block.isascii() or (self.references and b"&" in block):
                yield self._codec.decode(block, "surrogateescape")[0]

    def encode(self, text: str) -> bytes:
        try:
            return self._codec.encode(text, "surrogateescape")[0]
        except UnicodeEncodeError:
            return b""

    def may_change(self, word: bytes) -> bool:
        """Whether a misreading could change the word."""
        if not word.isascii():
            return True
        return self.references and b"&" in word and not resolved(word.decode(), spaces=False).isascii()

    def is_cut(self, word: bytes) -> bool:
        """Whether the word is like the last of a teaser, which was cut inside a character."""
        if self.is_utf8:
            try:
                word.rstrip(b" ?").decode()
            except UnicodeDecodeError as error:
                return error.reason == "unexpected end of data" and word[error.start] in self._utf8_bytes
        return False

    @cached_property
    def _utf8_bytes(self) -> set[int]:
        """Those of the page's whole characters, which a cut one is likely to start with too."""
        whole = self.body[:BLOCK].decode(errors="ignore")
        return set(whole.encode())
