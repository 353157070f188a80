"""The ways in which text gets misread, how rare each is, and how to undo one."""

import codecs
import re
from functools import cache
from typing import NamedTuple

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import costs, lost_bytes
from unbake._mend.escapes import unescaped
from unbake._mend.page import Page
from unbake._methods.model import BIT, load_model

# The encodings in which text is wrongly read, each with how many bits rarer that is than for windows-1252.
MISREADERS = {
    "windows-1252": 0,
    **dict.fromkeys(["windows-1251", "GBK"], 5),
    **dict.fromkeys(["windows-1250", "IBM437", "IBM850", "macintosh", "IBM866", "KOI8-R", "Shift_JIS"], 7),
    **dict.fromkeys(["ISO-8859-2", "ISO-8859-15", "Big5", "EUC-KR", "windows-874"], 9),
    **dict.fromkeys([f"windows-{page}" for page in range(1253, 1258)], 9),
    **dict.fromkeys(["EUC-JP", "IBM852", "x-mac-cyrillic", "ISO-8859-5", "ISO-8859-7"], 11),
}
# The priors of misreadings, tuned with `python -m benchmarks.mend` on both garbled and sound text. Misread
# UTF-8 is cheap, since other bytes are seldom valid UTF-8. Invalid bytes in a UTF-8 page are cheaper still.
UTF8_MISREAD = 6 * BIT
LEGACY_MISREAD = 18 * BIT
LEGACY_IN_UTF8 = 1 * BIT
PART_OF_A_LINE = 8 * BIT  # the cost of starting or stopping in the middle of a line
PROOF_OF_UTF8 = 4  # continuation bytes: chance does not give this many


class Misreading(NamedTuple):
    """Text was written in one encoding, read as another, and saved."""

    written_in: str
    read_as: str | None = None  # None: it was never read, and its bytes were pasted into the page
    escaped: bool = False  # it was saved as character references or JSON escapes

    @property
    def is_utf8(self) -> bool:
        return self.written_in == "UTF-8"

    def prior(self, page_encoding: str, *, is_art: bool) -> int:
        """The cost of the misreading, and of the encoding that the text was written in."""
        if self in _SUBSTITUTIONS:
            return 0  # The \x92 of it\x92s and the ¹ of don¹t are evidence enough.
        is_pasted_in_utf8 = self.read_as is None and page_encoding == "UTF-8"
        cost = LEGACY_IN_UTF8 if is_pasted_in_utf8 else UTF8_MISREAD if self.is_utf8 else LEGACY_MISREAD
        if self.read_as:
            cost += BIT * MISREADERS[self.read_as] + self.escaped  # A tie leaves escapes as they are.
        if is_art and not self.is_utf8:
            return cost  # All line art is in a DOS code page, however rare those are for other text.
        model = load_model()
        number = model.encoding_numbers.get("GBK" if self.written_in == "gb18030" else self.written_in)
        return cost + (LEGACY_MISREAD if number is None else model.encoding_records[number].cost)

    def is_proven_by(self, written: str) -> bool:
        return self.is_utf8 and len(written.encode()) - len(written) >= PROOF_OF_UTF8

    def is_evident(self, data: bytes, text: str) -> bool:
        """Whether the form of the text is evidence enough, even if the result is in no language."""
        if not self.is_utf8 or (written := self.undo(data, text)) is None:
            return self == MAC_MAIL
        if re.fullmatch(r"[\0-\x7f]*[\u0500-\u07ff][\0-\x7f]*", written):
            return False  # One Hebrew or Arabic letter among ASCII is chance, as in 2×½.
        return self.read_as in (None, "windows-1252") or self.is_proven_by(written)

    def undo(self, data: bytes, text: str) -> str | None:
        """What was written, given a page's bytes and the text that they show. None if it cannot have been."""
        if self in _SUBSTITUTIONS:
            return text.translate(_SUBSTITUTIONS[self])
        if self.read_as:
            if self.escaped:
                if "\\u" in text and not self.is_utf8:
                    return None  # Scripts have sound tables such as "\u00c0\u00c1", which could be "АБ".
                text = unescaped(text, keep_nbsp=not _uses_a0(self.written_in))
            if (misread := bytes_of(text, self.read_as)) is None:
                return None
            data = misread
        if self.is_utf8:
            return utf8_text(data)
        written = decode_as(data, self.written_in)
        return None if re.search("[\x80-\x9f\ufffd]", written) else written

    def undo_in_part(self, data: bytes, text: str, page: Page, priors: costs.Costs) -> str | None:
        """The same, but misread characters may stand among sound ones, or have lost a byte."""
        if (whole := self.undo(data, text)) is not None:
            return whole
        if code_page := self._windows_code_page(page.encoding):
            text = unescaped(text) if self.escaped else text
            written = lost_bytes.undo_utf8(text, code_page, page.has_controls, priors)
            return None if written == text else written
        if self.is_utf8:
            return _with_lost_bytes(text, self.read_as) if self.read_as else None
        # A site may add a mark to a misread headline, as in `°í·Á…`.
        head = text.rstrip("… ")
        start = self.undo(b"", head) if self.read_as and "…" in text else None
        return start and start + text[len(head) :]

    def may_explain(self, text: str, page_encoding: str) -> bool:
        """False for text such as `S Ã O`, which is misread UTF-8 only if every character lost a byte."""
        code_page = self._windows_code_page(page_encoding)
        return not code_page or lost_bytes.shows_utf8(unescaped(text), code_page)

    def _windows_code_page(self, page_encoding: str) -> str | None:
        """The Windows code page that misread UTF-8, if any. In others, sound capitals often look misread."""
        read_as = self.read_as or page_encoding
        return read_as if self.is_utf8 and read_as.startswith("windows") else None

    def innermost(self, written: str) -> str:
        """The text to price. One step mends cafÃƒÂ© only to cafÃ©, so it is priced as café."""
        if self.is_utf8:
            again = Misreading("UTF-8", self.read_as or "windows-1252")
            while (under := again.undo(b"", written)) and under != written:
                written = under
        return written


# Two misreadings change only punctuation, and leave every other character as it is.
CONTROLS = Misreading("windows-1252", "ISO-8859-1")
MAC_MAIL = Misreading("macintosh", "ISO-8859-1")  # It sent ¹ for ’, since Latin-1 lacks that.
_SUBSTITUTIONS = {
    CONTROLS: {byte: decode_as(bytes([byte]), "windows-1252") for byte in range(0x80, 0xA0)},
    MAC_MAIL: str.maketrans(dict(zip("¹³²Œ‹Š\xad", "’“”‘—…–", strict=True))),
}


def utf8_text(data: bytes) -> str | None:
    """None unless the bytes are UTF-8 or CESU-8, in which Java writes an emoji as two surrogates."""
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
        if row.is_single_byte:
            return codecs.charmap_encode(text, "strict", _byte_values(read_as))[0]
        if read_as == "GBK":
            # Windows reads the byte 80 as the euro sign. Four-byte codes would give any text some bytes.
            data = b"\x80".join(part.encode(row.codec) for part in text.split("€"))
            return data if len(data) <= 2 * len(text) - len(text.encode("ascii", "ignore")) else None
        # The Japanese codecs write these two as ASCII, which is never misread.
        return None if "¥" in text or "‾" in text else text.encode(row.codec)
    except UnicodeEncodeError:
        return None


@cache
def _byte_values(encoding: str) -> dict[int, int]:
    """Each character's byte. Software reads an undefined byte, or a C1 control, as that code point."""
    characters = [decode_as(bytes([byte]), encoding) for byte in range(256)]
    passed_on = {byte: byte for byte in range(256) if byte < 0xA0 or characters[byte] == "\ufffd"}
    return passed_on | {
        ord(each): byte for byte, each in enumerate(characters) if len(each) == 1 and each != "\ufffd"
    }


@cache
def _uses_a0(encoding: str) -> bool:
    """Whether the byte A0 is part of a letter. If not, `&nbsp;` is the page's own."""
    return encoding in ("UTF-8", "Shift_JIS") or decode_as(b"\xa0", encoding).isalpha()


def _with_lost_bytes(text: str, read_as: str) -> str | None:
    """A two-byte encoding loses the odd byte at the end of a run of UTF-8, and leaves a mark there."""
    marked = text.replace("\ufffd", "?")
    if "?" not in marked or (data := bytes_of(marked, read_as)) is None:
        return None
    written = data.decode(errors="replace")
    if not 0 < written.count("\ufffd") == written.count("\ufffd?") == marked.count("?"):
        return None
    return written.replace("\ufffd?", "\ufffd")
