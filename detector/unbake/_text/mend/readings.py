"""The ways in which text gets misread, how rare each is, and how to undo one."""

import codecs
import html
import re
from functools import cache, lru_cache
from typing import NamedTuple

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.model import BIT, load_model

# The encodings that software takes other text for, each with how many bits rarer it is than Latin-1 in that.
MISREADERS = {
    "windows-1252": 0,
    **dict.fromkeys(["windows-1251", "GBK"], 5),
    **dict.fromkeys(["windows-1250", "IBM437", "IBM850", "macintosh", "IBM866", "KOI8-R", "Shift_JIS"], 7),
    **dict.fromkeys(["ISO-8859-2", "ISO-8859-15", "Big5", "EUC-KR", "windows-874"], 9),
    **dict.fromkeys([f"windows-{page}" for page in range(1253, 1258)], 9),
    **dict.fromkeys(["EUC-JP", "IBM852", "x-mac-cyrillic", "ISO-8859-5", "ISO-8859-7"], 11),
}
# What a misreading must gain before it is believed. `python -m benchmarks.mend` shows both sides of these.
# UTF-8 needs less, since few other bytes keep to its rules; bytes that break them need almost nothing.
UTF8_MISREAD = 10 * BIT
LEGACY_MISREAD = 20 * BIT
LEGACY_IN_UTF8 = 1 * BIT
REFERENCES_AS_BYTES = 1 * BIT  # so that a tie leaves references as they are written

REFERENCE = re.compile(r"&#?[0-9A-Za-z]{2,8};")
_SURROGATE_PAIR = rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]"
SURROGATE_PAIR = re.compile(_SURROGATE_PAIR)
_LOST = "\x1a"  # stands for a byte that the misreader had no character for
# One character of UTF-8. Editors turn its byte A0, a no-break space in Latin-1, into a space.
_UTF8_CHARACTER = re.compile(
    _SURROGATE_PAIR
    + rb"|[\xc2-\xdf][\x80-\xbf\x1a]|[\xe0-\xef][\x80-\xbf\x1a]{2}|[\xf0-\xf4][\x80-\xbf\x1a]{3}"
    rb"|\xe2\x80\??|\xc3  ?|[\xc2\xc5\xce\xd0\xd7] |[\xe0-\xef](?: [\x80-\xbf]|[\x80-\xbf] )"
)
# The closing quotation mark ends in 9D, which windows-1252 lacks. French à is a word, so a space follows it.
_WORN = {b"\xe2\x80": "”", b"\xe2\x80?": "”", b"\xe2\x80\x1a": "”", b"\xc3 ": "à ", b"\xc3  ": "à "}
_CHARACTERS_PER_ERROR = 16  # a reading may leave an error this often, for text that was also cut


class Reading(NamedTuple):
    """Text was written in one encoding, read as another, and saved."""

    written_in: str
    read_as: str | None = None  # None: it was never read, and its bytes were pasted into the page
    references: bool = False  # it was saved as character references

    def rarity(self, page_encoding: str) -> int:
        model = load_model()
        number = model.encoding_numbers.get("GBK" if self.written_in == "gb18030" else self.written_in)
        cost = LEGACY_MISREAD if number is None else model.encoding_records[number].cost
        return cost + least_rarity(self.read_as, page_encoding, is_utf8=self.written_in == "UTF-8")

    def undo(self, data: bytes, text: str) -> str | None:
        """What was written, given a page's bytes and the text that they show. None if it cannot have been."""
        if self.read_as:
            if self.references:
                text = resolved(text, spaces=self.written_in == "UTF-8")
            if (misread := bytes_of(text, self.read_as)) is None:
                return None
            data = misread
        if self.written_in == "UTF-8":
            return as_utf8(data)
        written = decode_as(data, self.written_in)
        return None if written.count("\ufffd") * _CHARACTERS_PER_ERROR > len(written) else written

    def undo_in_part(self, data: bytes, text: str, page_encoding: str) -> str | None:
        """The same, but single characters of UTF-8 may stand among sound ones, or have lost a byte."""
        if (whole := self.undo(data, text)) is not None or self.written_in != "UTF-8":
            return whole
        read_as = self.read_as or page_encoding
        if self.references:
            text = resolved(text, spaces=True)
        if ENCODINGS[read_as].family != "single-byte":
            return _with_lost_bytes(text, self.read_as) if self.read_as else None
        # One byte for each character, so that places in the two agree.
        data = codecs.charmap_encode(text.replace("\ufffd", _LOST), "replace", _byte_values(read_as))[0]
        parts, done = [], 0
        for found in _UTF8_CHARACTER.finditer(data):
            if text[found.end() - 1] == "?" or not found[0].endswith(b"?"):
                parts += [text[done : found.start()], _character(found[0]) or text[slice(*found.span())]]
                done = found.end()
        return "".join(parts) + text[done:] if parts else None


def least_rarity(read_as: str | None, page_encoding: str, *, is_utf8: bool) -> int:
    """The part of a reading's rarity that does not depend on the legacy encoding that it was written in."""
    if read_as is None and page_encoding == "UTF-8":
        return LEGACY_IN_UTF8
    return (UTF8_MISREAD if is_utf8 else LEGACY_MISREAD) + BIT * MISREADERS.get(read_as or "", 0)


def as_utf8(data: bytes) -> str | None:
    """Java and old databases write an emoji as two surrogates (CESU-8), which count as UTF-8 here."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        if b"\xed" not in data:
            return None
    try:
        return data.decode(errors="surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        return None


def bytes_of(text: str, read_as: str) -> bytes | None:
    """The bytes that show as this text."""
    row = ENCODINGS[read_as]
    try:
        if row.family == "single-byte":
            return codecs.charmap_encode(text, "strict", _byte_values(read_as))[0]
        if read_as == "GBK":
            # Windows reads the byte 80 as the euro sign. Four-byte codes would give any text some bytes.
            data = b"\x80".join(part.encode(row.codec) for part in text.split("€"))
            return data if len(data) <= 2 * len(text) - len(text.encode("ascii", "ignore")) else None
        return text.encode(row.codec)
    except UnicodeEncodeError:
        return None


def resolved(text: str, *, spaces: bool) -> str:
    """The text with its references to non-ASCII characters resolved, `&nbsp;` only if `spaces`."""
    if "&" not in text:
        return text
    return REFERENCE.sub(
        lambda found: character_of(found[0]) if spaces or found[0] != "&nbsp;" else found[0], text
    )


@lru_cache(maxsize=4096)
def character_of(reference: str) -> str:
    """The reference itself, unless it stands for one non-ASCII character."""
    character = html.unescape(reference)
    return character if len(character) == 1 and not character.isascii() else reference


@cache
def _byte_values(encoding: str) -> dict[int, int]:
    """Where a code page has a gap, or its ISO sibling a control, software passes the byte's value on."""
    characters = [decode_as(bytes([byte]), encoding) for byte in range(256)]
    passed_on = {byte: byte for byte in range(256) if byte < 0xA0 or characters[byte] == "\ufffd"}
    return passed_on | {
        ord(each): byte for byte, each in enumerate(characters) if len(each) == 1 and each != "\ufffd"
    }


def _character(code: bytes) -> str | None:
    if code in _WORN:
        return _WORN[code]
    return "\ufffd" if _LOST.encode() in code else as_utf8(code.replace(b" ", b"\xa0"))


def _with_lost_bytes(text: str, read_as: str) -> str | None:
    """A two-byte encoding loses the odd byte at the end of a run of UTF-8, and leaves a mark there."""
    marked = text.replace("\ufffd", "?")
    if "?" not in marked or (data := bytes_of(marked, read_as)) is None:
        return None
    written = data.decode(errors="replace")
    if not 0 < written.count("\ufffd") == written.count("\ufffd?") == marked.count("?"):
        return None
    return written.replace("\ufffd?", "\ufffd")
