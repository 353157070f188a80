"""A body in its encoding, as mending sees it: blocks, words, and the text that they show."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property

from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend.escapes import has_escapes, unescaped

BLOCK = 1 << 16  # bytes looked over at a time, so that no call into C holds the interpreter for long

# Words end at ASCII spaces and punctuation. But such a byte may stand for a lost part of a character, as in
# `ESPAÃ'A` and `Å koda`, so a word goes on past one that follows a likely first part.
WORD = re.compile(
    rb"((?:[^\0-/:-?]|&#?\w{2,8};"
    rb"|(?:(?<=[\x80-\xff])|(?<=[\x80-\xff]\d))(?:[\"'?-]{1,2}|\.\.\.| (?=\xcc[\x81-\xa7]))"
    rb"|(?:(?<=[\xc3\xc5\xd0])|(?<=\xc3[\x83\x85\x8e\x90\x97]|\xd0\xa0)) [,.]?"
    rb"|(?<=\xc3[\xa0-\xaf]) (?=[\xc2\xc5\xcb\xe2])|(?!))++[ ?]*+)"  # See `html_syntax.any_of`.
)
_BLOCK_END = re.compile(rb"[\0- <>]")
_READ_AS = {"US-ASCII": "windows-1252", "gb18030": "GBK"}


class Page:
    def __init__(self, body: bytes, encoding: str, *, escapes: bool) -> None:
        self.body = body
        self.encoding = _READ_AS.get(encoding, encoding)
        self.is_utf8 = encoding == "UTF-8"
        self.escapes = escapes  # whether `&#233;` or `\u00e9` stands for a character here
        row = ENCODINGS[self.encoding]
        self._codec = browser_codec(self.encoding) if row.is_single_byte else codecs.lookup(row.codec)

    def blocks(self) -> Iterator[str]:
        """The parts that are not plain ASCII, as text from which `encode` gets the bytes back."""
        start = 0
        while start < len(self.body):
            gap = _BLOCK_END.search(self.body, start + BLOCK, start + 2 * BLOCK)
            end = gap.start() if gap else start + 2 * BLOCK
            block, start = self.body[start:end], end
            if not block.isascii() or (self.escapes and has_escapes(block.decode())):
                yield self._codec.decode(block, "surrogateescape")[0]

    def decode(self, data: bytes) -> str:
        """The text of a part of the body. Unlike `decode_as`, it drops no BOM."""
        return data.decode(errors="replace") if self.is_utf8 else decode_as(data, self.encoding)

    def encode(self, text: str) -> bytes:
        try:
            return self._codec.encode(text, "surrogateescape")[0]
        except UnicodeEncodeError:
            return b""

    def may_change(self, word: bytes) -> bool:
        """Whether a misreading could change the word."""
        if not word.isascii():
            return True
        return self.escapes and not unescaped(word.decode(), keep_nbsp=True).isascii()

    @cached_property
    def has_controls(self) -> bool:
        """Whether the bytes that a misreader had no character for were kept, as in `Ã\\x81frica`."""
        return any(re.search("[\x80-\x9f]", unescaped(block)) for block in self.blocks())

    def is_cut(self, word: bytes) -> bool:
        """Whether the word was cut inside a character, as the last word of an excerpt often is."""
        if self.is_utf8:
            try:
                word.rstrip(b" ?.\"'-").decode()
            except UnicodeDecodeError as error:
                return error.reason == "unexpected end of data" and word[error.start] in self._utf8_bytes
        return False

    @cached_property
    def _utf8_bytes(self) -> set[int]:
        """The bytes of the page's whole characters. A cut character is likely to start with one of them."""
        whole = self.body[:BLOCK].decode(errors="ignore")
        return set(whole.encode())
