"""Checks of a whole file for text that its encoding gets wrong, since the detector reads only a sample."""

import itertools
import re
from collections.abc import Iterator

from unbake._detection.comparison import is_utf8
from unbake._detection.precedence import SURE, detect
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._text.decode import text_encoding, text_of

# A file has many lines, so each line needs a far higher confidence than a whole file does.
_SURE_OF_A_PART = 0.9999
_LEAST_LEGACY_BYTES = 12  # non-ASCII ones, about two words: a part with fewer is mostly names and symbols
# Not white space, ESC, bell, backspace, or the Ctrl-Z of DOS.
_CONTROL = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f]")
# A line, or text between tags: what comes from one source. A long one is cut at a space.
_PART = r"[^<>\r\n]{1,2048}+[^<>\r\n ]*+"
# No encoding uses the bytes that end a word here as the second byte of a character.
_NON_ASCII_WORD = re.compile(rb"(?<![^\0-/:-?])[^\0-/:-?\x80-\xff]*+[\x80-\xff][^\0-/:-?]*+")
# Quotes, dashes, the euro, emoji, and an accented letter in a Latin word.
_USUAL_ANYWHERE = re.compile("[‐-…€™\ufeff\U0001f300-\U0001faff]|(?<=[A-Za-z])[À-ž]|[À-ž](?=[a-z])")
_WORD_BYTES = 6  # two Chinese characters
# Two Shift_JIS kanji can be valid UTF-8 as one character and an ASCII letter, which says nothing.
_CHANCE_PAIR = re.compile("(?<![^\0-\x7f])[\u0800-\uffff][@-~]")


def control_character(text: str) -> str | None:
    if found := _CONTROL.search(text):
        return (
            f"it may be binary, with the control character {found[0]!a} on line {_line(text, found.start())}"
        )
    return None


def lost_text(body: bytes, encoding: str, text: str) -> str | None:
    written = "\ufffd".encode(ENCODINGS[encoding].codec, "ignore")
    lost = text.count("\ufffd") - (body.count(written) if written else 0)
    if lost > 0:
        places = "1 place" if lost == 1 else f"{lost} places"
        line = _line(text, text.index("\ufffd"))
        return f"bad {encoding} would be lost in {places}, first on line {line}; try --mend or --from"
    if encoding == "ISO-8859-8" and not text.isascii():
        return (
            "its Hebrew is stored in visual order, and would show backwards; if not, use --from ISO-8859-8-I"
        )
    return None


def other_encoding(body: bytes, encoding: str, text: str, *, is_mended: bool) -> str | None:
    """A message about the first part of the file that is in another encoding, and was not mended."""
    if ENCODINGS[encoding].is_wide:
        return _eight_bit_tail(body, encoding)
    if not ENCODINGS[encoding].is_legacy:
        return None
    left = set(re.findall(_PART, text)) if is_mended else None
    parts = itertools.filterfalse(bytes.isascii, re.findall(_PART.encode(), body))
    kinds: dict[bytes, bytes] = {}
    for part in parts:  # Parts that differ only in their digits, as a log's lines do, are checked once.
        kinds.setdefault(part.translate(None, b"0123456789"), part)
    for part in kinds.values():
        if left is not None and decode_as(part, encoding) not in left:
            continue
        if other := _encoding_of_part(part, encoding):
            line = body.count(b"\n", 0, body.index(part)) + 1
            advice = "correct that line" if is_mended else "try --mend"
            return f"it is {encoding}, but line {line} reads as {other}; {advice}"
    return None


def _encoding_of_part(part: bytes, encoding: str) -> str | None:
    if any(_is_meant_as_utf8(run, encoding) for run in _utf8_runs(part)):
        return "UTF-8"
    if len(part.translate(None, ASCII_BYTES)) < _LEAST_LEGACY_BYTES:
        return None
    found = detect(part + b"\n", candidates=encoding)
    if found.encoding in (None, "UTF-8", encoding) or found.confidence < _SURE_OF_A_PART:
        return None
    reading = decode_as(part, text_encoding(found))
    return None if "\ufffd" in reading or reading == decode_as(part, encoding) else found.encoding


def _is_meant_as_utf8(run: bytes, encoding: str) -> bool:
    """Some legacy words are valid UTF-8 by chance, such as GBK 学习 and IBM866 чем, but as nonsense."""
    text, row = run.decode(), ENCODINGS[encoding]
    foreign = {each for each in _USUAL_ANYWHERE.sub("", text) if not each.encode(row.codec, "ignore")}
    telling = text if row.is_single_byte else _CHANCE_PAIR.sub("", text)
    letters = {each for each in telling if not each.isascii()}
    if not foreign and row.is_single_byte:
        # One letter can be chance: IBM855 "ли" is UTF-8 "з". Two letters, a Latin one or a dash cannot.
        return len(letters) > 1 or not "\u0250" <= max(letters) < "\u0800"
    if len(letters) <= 1 and not _USUAL_ANYWHERE.search(text):  # GBK 谢谢 is UTF-8 "лл"
        return False
    found = detect(run + b"\n", candidates=encoding)
    if found.encoding != "UTF-8" or found.confidence < (_SURE_OF_A_PART if len(run) < _WORD_BYTES else SURE):
        return False
    # Characters that the file's encoding lacks count only if mending finds them the likelier text.
    return not foreign or text_of(run, encoding, mend=True) != decode_as(run, encoding)


def _utf8_runs(part: bytes) -> Iterator[bytes]:
    """Words that could be UTF-8, with only ASCII between them."""
    if part.decode(errors="ignore").isascii():
        return
    for could_be, words in itertools.groupby(_NON_ASCII_WORD.findall(part), is_utf8):
        if could_be:
            yield b" ".join(words)


def _eight_bit_tail(body: bytes, encoding: str) -> str | None:
    """ASCII that was appended to UTF-16 reads as Chinese. Kana are ASCII bytes too, but half are "0"."""
    for run in re.finditer(rb"[\t\n\r -~]{20,}", body):
        if b" " in run[0] and 3 * run[0].count(b"0") < len(run[0]):
            return f"it is {encoding}, but has 8-bit text at byte {run.start()}; split it there"
    return None


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
