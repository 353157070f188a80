"""Checks of a whole file for text that its encoding gets wrong, since the detector reads only a sample."""

import itertools
import re
from collections.abc import Iterator

from unbake._detection.comparison import is_utf8
from unbake._detection.precedence import detect
from unbake._detection.result import Detection
from unbake._detection.whole_text import text_cost
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._methods.model import BIT

# When a piece counts as another encoding. "Zoë" for "Zoл" has a confidence of 0.93, and saves 19 bits.
# Each non-ASCII byte raises the bar, since a line of ASCII art reaches those figures by chance.
_MOST_DOUBT = 0.1  # divided by the number of such bytes
_LEAST_SAVING, _SAVING_PER_BYTE = 15 * BIT, 2 * BIT
_LEAST_UTF8_SAVING = 5 * BIT  # in a single-byte encoding, whose words are seldom valid UTF-8 by chance
# Control characters, except those that text has: white space, ESC, bell, backspace and DOS's Ctrl-Z.
_CONTROL = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f]")
# A line, or text between tags: what comes from one source. A long one is cut at a space.
_PART = r"[^<>\r\n]{1,2048}+[^<>\r\n ]*+"
# No encoding uses the bytes that end a word here as the second byte of a character.
_NON_ASCII_WORD = re.compile(rb"(?<![^\0-/:-?])[^\0-/:-?\x80-\xff]*+[\x80-\xff][^\0-/:-?]*+")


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


def why_unsure(body: bytes, found: Detection) -> str:
    """The largest part of the doubt: a rival encoding, a doubted label, control bytes, or odd words."""
    (encoding, chance), *rivals = found.candidates
    rival, rival_chance = rivals[0] if rivals else (None, 0)
    if encoding and rival and 2 * sum(each.confidence for each in rivals) > 1 - chance:
        return f"{encoding} {chance:.1%}, {rival} {rival_chance:.1%}: {difference(body, encoding, rival)}"
    if found.method in ("header", "document"):
        return f"it declares {encoding}, but reads better in another encoding"
    if _CONTROL.search(decode_as(body, encoding or "UTF-8")):
        return f"{encoding} {chance:.1%}: it has control bytes"
    return f"{encoding} {chance:.1%}: too few of its non-ASCII words fit a language"


def other_encoding(body: bytes, encoding: str, text: str, *, is_mended: bool) -> str | None:
    """A message about the first part of the file that is in another encoding, and was not mended."""
    if ENCODINGS[encoding].is_wide:
        return _eight_bit_tail(body, encoding)
    if not ENCODINGS[encoding].is_legacy:
        return None
    advice = "correct that line" if is_mended else "try --mend"
    parts = list(itertools.filterfalse(bytes.isascii, re.findall(_PART.encode(), body)))
    if is_mended:
        unchanged = set(re.findall(_PART, text))
        parts = [part for part in parts if decode_as(part, encoding) in unchanged]
    # Pieces that differ only in their digits, as a log's lines do, are checked once.
    checked = set()
    for piece in _pieces(parts):
        kind = piece.translate(None, b"0123456789")
        if kind not in checked and (other := _encoding_of_piece(piece, encoding)):
            line = body.count(b"\n", 0, body.index(piece)) + 1
            example = difference(piece, other, encoding)
            return f"it is {encoding}, but line {line} reads as {other} ({example}); {advice}"
        checked.add(kind)
    if unused := re.search("[\x80-\x9f]", text):  # The ü of DOS is such a control in windows-1252.
        return f"it is {encoding}, but line {_line(text, unused.start())} has a byte that it lacks; {advice}"
    return None


def difference(body: bytes, one: str, other: str) -> str:
    """The first word that two encodings read differently."""
    pairs = ((decode_as(word[0], one), decode_as(word[0], other)) for word in _NON_ASCII_WORD.finditer(body))
    return next((f"{a[:20]!r} or {b[:20]!r}" for a, b in pairs if a != b), "the same letters")


def _pieces(parts: list[bytes]) -> Iterator[bytes]:
    """Each part, and each word that may have been pasted into it: UTF-8, or a Latin name such as Müller."""
    seen: set[bytes] = set()
    for part in parts:
        yield part
        words = set(_NON_ASCII_WORD.findall(part)) - seen
        seen |= words
        for word in sorted(words):
            if is_utf8(word) or 2 * len(word.translate(None, ASCII_BYTES)) < len(word):
                yield word


def _encoding_of_piece(piece: bytes, encoding: str) -> str | None:
    """Another encoding than the file's, if the piece reads far better in it."""
    found = detect(piece + b"\n", candidates=encoding)  # The line end says that no character is cut.
    other, size = found.encoding, len(piece.translate(None, ASCII_BYTES))
    if other is None or other == encoding or 1 - found.confidence > _MOST_DOUBT / size:
        return None
    reading = decode_as(piece, other)
    saving = text_cost(decode_as(piece, encoding)) - text_cost(reading)
    least = _LEAST_UTF8_SAVING if other == "UTF-8" and ENCODINGS[encoding].is_single_byte else _LEAST_SAVING
    return other if saving >= least + _SAVING_PER_BYTE * size and "\ufffd" not in reading else None


def _eight_bit_tail(body: bytes, encoding: str) -> str | None:
    """ASCII that was appended to UTF-16 reads as Chinese. Kana are ASCII bytes too, but half are "0"."""
    for run in re.finditer(rb"[\t\n\r -~]{20,}", body):
        if b" " in run[0] and 3 * run[0].count(b"0") < len(run[0]):
            return f"it is {encoding}, but has 8-bit text at byte {run.start()}; split it there"
    return None


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
