"""The ways in which text gets misread, how rare each is, and how to undo one."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from operator import and_
from typing import NamedTuple

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._mend import costs
from unbake._mend.escapes import unescaped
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
UTF8_MISREAD = 6 * BIT
LEGACY_MISREAD = 18 * BIT
LEGACY_IN_UTF8 = 1 * BIT
PART_OF_A_LINE = 8 * BIT  # a legacy misreading seldom stops in the middle of a line,
PART_OF_A_LINE_UTF8 = 3 * BIT  # though UTF-8 is pasted anywhere
PROOF_OF_UTF8 = 4  # continuation bytes: on a page that is known to have some, chance does not give these
REFERENCES_AS_BYTES = 1 * BIT  # so that a tie leaves references as they are written

_LOST = b"\x1a"  # stands for a byte that the misreader had no character for
# Editors turn the byte A0, which most code pages show as a no-break space, into a space.
_UTF8_CHARACTER = re.compile(
    rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]"  # CESU-8
    rb"|[\xc2-\xdf][\x80-\xbf\x1a ]|[\xe0-\xef](?!  )[\x80-\xbf\x1a ]{2}"
    rb"|[\xf0-\xf4][\x80-\xbf\x1a][\x80-\xbf\x1a ]{2}"
)
_UTF8_RUN = re.compile(rb"(?:%b)+" % _UTF8_CHARACTER.pattern)
# The characters that most often lose a byte: ” ends in 9D, which windows-1252 lacks, and à and Š end in A0.
_LOST_QUOTE = re.compile("â€(?:[?\ufffd]|(?![^\0-\x7f]))")
_LOST_A0 = re.compile("([ÃÅ]) (?![ ,.])")
_MAYBE_SPACE = re.compile(r"\b(\w++)\uffff(?=(\w*+))")
_ERROR = re.compile("[\x80-\x9f\ufffd]")
_BYTES_PER_ERROR = (
    24  # non-ASCII ones: a misreading may leave an error this often, for text that was also cut
)


class Misreading(NamedTuple):
    """Text was written in one encoding, read as another, and saved."""

    written_in: str
    read_as: str | None = None  # None: it was never read, and its bytes were pasted into the page
    escaped: bool = False  # it was saved as character references or JSON escapes

    @property
    def is_utf8(self) -> bool:
        return self.written_in == "UTF-8"

    @property
    def change_cost(self) -> int:
        """What it costs for the misreading to start or stop in the middle of a line."""
        return PART_OF_A_LINE_UTF8 if self.is_utf8 else PART_OF_A_LINE

    def prior(self, page_encoding: str, *, is_art: bool) -> int:
        """The cost of the misreading, and of the encoding. All line art is in a DOS code page."""
        if self in _SUBSTITUTIONS:
            return _SUBSTITUTIONS[self][0]
        if self.read_as is None and page_encoding == "UTF-8":
            cost = LEGACY_IN_UTF8
        else:
            cost = UTF8_MISREAD if self.is_utf8 else LEGACY_MISREAD
        if self.read_as:
            cost += BIT * MISREADERS[self.read_as] + REFERENCES_AS_BYTES * self.escaped
        elif self.is_utf8 and page_encoding != "UTF-8":
            # A page in a rare encoding is older than UTF-8.
            cost += BIT * MISREADERS.get(page_encoding, max(MISREADERS.values()))
        if is_art and self.written_in == "IBM437":
            return cost
        model = load_model()
        number = model.encoding_numbers.get("GBK" if self.written_in == "gb18030" else self.written_in)
        return cost + (LEGACY_MISREAD if number is None else model.encoding_records[number].cost)

    def is_proven_by(self, written: str) -> bool:
        return self.is_utf8 and len(written.encode()) - len(written) >= PROOF_OF_UTF8

    def is_read_in_pairs(self, page_encoding: str) -> bool:
        """If so, one sound character in six passes for UTF-8."""
        return not ENCODINGS[self.read_as or page_encoding].is_single_byte

    def undo(self, data: bytes, text: str) -> str | None:
        """What was written, given a page's bytes and the text that they show. None if it cannot have been."""
        if self in _SUBSTITUTIONS:
            return text.translate(_SUBSTITUTIONS[self][1])
        if self.read_as:
            if self.escaped:
                if "\\u" in text and not self.is_utf8:
                    return None  # Scripts are full of tables of such escapes.
                text = unescaped(text, keep_nbsp=not _uses_a0(self.written_in))
            if (misread := bytes_of(text, self.read_as)) is None:
                return None
            data = misread
        if self.is_utf8:
            return as_utf8(data)
        written = decoder_of(self.written_in)(data)
        if errors := _ERROR.findall(written):
            high_bytes = len(data) - len(data.decode("ascii", "ignore"))
            return None if len(errors) * _BYTES_PER_ERROR > high_bytes else written
        return written

    def undo_in_part(self, data: bytes, text: str, page_encoding: str) -> str | None:
        """The same, but single characters of UTF-8 may stand among sound ones, or have lost a byte."""
        if (whole := self.undo(data, text)) is not None or not self.is_utf8:
            return whole
        read_as = self.read_as or page_encoding
        if self.escaped:
            text = unescaped(text)
        if self.is_read_in_pairs(page_encoding):
            return _with_lost_bytes(text, self.read_as) if self.read_as else None
        # Outside Windows' code pages, capitals pass for UTF-8 all the time.
        return _utf8_in_part(text, read_as) if read_as.startswith("windows") else None

    def innermost(self, written: str) -> str:
        """Half mended text is still dear, so a misreading is priced by the text under all of its layers."""
        if self.is_utf8:
            again = Misreading("UTF-8", self.read_as or "windows-1252")
            while (under := again.undo(b"", written)) and under != written:
                written = under
        return written


# Two misreadings change only punctuation, and leave every other character as it is.
CONTROLS = Misreading("windows-1252", "ISO-8859-1")
MAC_MAIL = Misreading(
    "Mac mail", "ISO-8859-1"
)  # It sent the quotes that Latin-1 lacks in the place of others.
_SUBSTITUTIONS = {  # the prior of each, and its table
    CONTROLS: (0, {byte: decode_as(bytes([byte]), "windows-1252") for byte in range(0x80, 0xA0)}),
    MAC_MAIL: (2 * BIT, str.maketrans("¹³²Œ‹Š\xad", "’“”‘—…–")),
}


def is_stray(text: str) -> bool:
    """Whether the text is one character that makes no sense alone, as chance gives: “×” is UTF-8 for “ה."""
    if len(text) != 1:
        return False
    kind = unicodedata.category(text)
    if kind[0] == "L":  # Latin letters fit in with ASCII, but not those of the phonetic alphabet.
        return not (text < "\u0250" or "\u1e00" <= text < "\u1f00" or "\ufb00" <= text < "\ufb07")
    return kind[0] == "M" or kind in ("Sk", "Cc", "Co", "Cn") or text in "«»\ufffd"


@cache
def decoder_of(encoding: str) -> Callable[[bytes], str]:
    """`decode_as` for the many short pieces of a body: quicker, and it drops no BOM."""
    if encoding == "UTF-8":
        return lambda data: data.decode("utf-8", "replace")
    if ENCODINGS[encoding].is_single_byte and len(table := "".join(_characters(encoding))) == 256:
        return lambda data: codecs.charmap_decode(data, "strict", table)[0]
    return lambda data: decode_as(data, encoding)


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
        if row.is_single_byte:
            if read_as == "windows-1252" and len(data := text.encode("latin-1", "ignore")) == len(text):
                return data
            return codecs.charmap_encode(text, "strict", _byte_values(read_as))[0]
        if read_as == "GBK":
            # Windows reads the byte 80 as the euro sign. Four-byte codes would give any text some bytes.
            data = b"\x80".join(part.encode(row.codec) for part in text.split("€"))
            return data if len(data) <= 2 * len(text) - len(text.encode("ascii", "ignore")) else None
        # The Japanese codecs write these two as ASCII, which is never misread.
        return None if "¥" in text or "‾" in text else text.encode(row.codec)
    except UnicodeEncodeError:
        return None


def misreaders_of(text: str) -> list[str]:
    """Those that have all of the text's characters."""
    able = reduce(and_, map(_able_misreaders, set(text)), -1)
    return [name for place, name in enumerate(MISREADERS) if able >> place & 1] if able else []


@lru_cache(maxsize=1 << 14)
def _able_misreaders(character: str) -> int:
    return sum(1 << place for place, name in enumerate(MISREADERS) if bytes_of(character, name) is not None)


def _characters(encoding: str) -> list[str]:
    return [decode_as(bytes([byte]), encoding) for byte in range(256)]


@cache
def _byte_values(encoding: str) -> dict[int, int]:
    """Where a code page has a gap, or its ISO sibling a control, software passes the byte's value on."""
    characters = _characters(encoding)
    passed_on = {byte: byte for byte in range(256) if byte < 0xA0 or characters[byte] == "\ufffd"}
    return passed_on | {
        ord(each): byte for byte, each in enumerate(characters) if len(each) == 1 and each != "\ufffd"
    }


@cache
def _uses_a0(encoding: str) -> bool:
    """Whether the byte A0 is part of a letter. If not, `&nbsp;` is the page's own."""
    return encoding in ("UTF-8", "Shift_JIS") or decode_as(b"\xa0", encoding).isalpha()


def _utf8_in_part(text: str, read_as: str) -> str | None:
    """The text with each run of misread UTF-8 decoded. None if it has none."""
    if read_as == "windows-1252":
        text = _LOST_QUOTE.sub("â€\x9d", text)
        text = re.sub("([ÂÃÅ]) ", "\\1\xa0", _LOST_A0.sub("\\1\xa0\uffff", text))
    # There is one byte for each character, so an offset is the same in both.
    data = codecs.charmap_encode(text.replace("\ufffd", _LOST.decode()), "replace", _byte_values(read_as))[0]
    parts, done = [], 0
    for run in _UTF8_RUN.finditer(data):
        codes = _UTF8_CHARACTER.findall(run[0])
        written = "".join(as_utf8(code.replace(b" ", b"\xa0")) or "\ufffd" for code in codes)
        # Any letter before a space or a lost byte looks like a damaged character, so there must be more.
        is_long = read_as == "windows-1252" and len(codes[0]) > 2 and _LOST not in run[0]
        if is_long or (any(map(as_utf8, codes)) and not is_stray(written)):
            parts += [text[done : run.start()], written]
            done = run.end()
    return _MAYBE_SPACE.sub(_with_likely_space, "".join(parts) + text[done:]) if parts else None


def _with_likely_space(found: re.Match[str]) -> str:
    """A lost A0 may have taken a real space with it, as after French à. The model decides."""
    before, after = found.groups()
    return before + min(" ", "", key=lambda gap: costs.cost(before + gap + after, costs.web_priors()))


def _with_lost_bytes(text: str, read_as: str) -> str | None:
    """A two-byte encoding loses the odd byte at the end of a run of UTF-8, and leaves a mark there."""
    marked = text.replace("\ufffd", "?")
    if "?" not in marked or (data := bytes_of(marked, read_as)) is None:
        return None
    written = data.decode(errors="replace")
    if not 0 < written.count("\ufffd") == written.count("\ufffd?") == marked.count("?"):
        return None
    return written.replace("\ufffd?", "\ufffd")
