"""Questions about a body in a given encoding: does it decode, and does another encoding read it the same?"""

import codecs
from functools import cache, lru_cache

from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS

# Bytes, from the first that is not ASCII. Two encodings nearly always differ within the short sample.
SHORT_SAMPLE, LONG_SAMPLE = 512, 1 << 15
# Letters, or bytes of a multi-byte encoding. Fewer are a name or some symbols, which many encodings share.
FIRM_LETTERS = 6
_BLOCK = 4096  # bytes decoded at a time, since a decoding error holds a copy of its input


def is_utf8(data: bytes, *, may_be_cut: bool = False) -> bool:
    """Whether the bytes are valid UTF-8, as ASCII is. With `may_be_cut`, they may end inside a character."""
    try:
        codecs.utf_8_decode(data, "strict", not may_be_cut)
    except UnicodeDecodeError:
        return False
    return True


def first_non_ascii(body: bytes) -> int:
    """The offset of the first byte that is not ASCII, or else the body's length."""
    for start in range(0, len(body), _BLOCK):
        try:
            body[start : start + _BLOCK].decode("ascii")
        except UnicodeDecodeError as error:
            return start + error.start
    return len(body)


def reads_alike(body: bytes, one: str, other: str) -> bool:
    """Whether two encodings give the same text for the whole body."""
    if one == other or {one, other} == {"GBK", "gb18030"}:
        return True
    families = {ENCODINGS[one].family, ENCODINGS[other].family}
    # VNI writes a letter and its accent as two bytes.
    if families in ({"single-byte"}, {"ebcdic"}) and "VNI" not in (one, other):
        return not body.translate(None, _bytes_read_alike(one, other))
    start = first_non_ascii(body)
    samples = (body[start : start + SHORT_SAMPLE], body[start : start + LONG_SAMPLE], body)
    return all(decode_as(sample, one) == decode_as(sample, other) for sample in samples)


@lru_cache(maxsize=256)
def _bytes_read_alike(one: str, other: str) -> bytes:
    tables = [decode_as(bytes(range(256)), encoding) for encoding in (one, other)]
    return bytes(byte for byte in range(256) if tables[0][byte] == tables[1][byte])


def error_share(body: bytes, encoding: str, size: int = LONG_SAMPLE) -> float:
    """The share of the non-ASCII characters that do not decode, in `size` bytes from the first of them."""
    start = first_non_ascii(body)
    text = decode_as(body[start : start + size], encoding)[:-1]  # The last character may be cut.
    errors = text.count("\ufffd")
    return errors and errors / (len(text) - len(text.encode("ascii", "ignore")))


def is_thin(body: bytes, encoding: str) -> bool:
    """Whether the body has too few non-ASCII letters to tell this legacy encoding from others.

    Signs do not count, so an English page with fifty curly quotes is thin. `has_few_characters` counts them.
    """
    row = ENCODINGS[encoding]
    if not row.is_legacy:
        return False
    others = _all_but_letters(encoding) if row.is_single_byte else ASCII_BYTES
    start = first_non_ascii(body)
    samples = (body[start : start + size] for size in (SHORT_SAMPLE, len(body)))
    return all(len(sample.translate(None, others)) < FIRM_LETTERS for sample in samples)


def has_few_characters(body: bytes, encoding: str) -> bool:
    """Whether so few characters are not ASCII that they may be stray signs in a footer."""
    if not ENCODINGS[encoding].keeps_ascii:
        return False
    first = first_non_ascii(body)
    samples = (body[first : first + size].translate(None, ASCII_BYTES) for size in (SHORT_SAMPLE, len(body)))
    return all(len(decode_as(sample[: 4 * FIRM_LETTERS], encoding)) < FIRM_LETTERS for sample in samples)


@cache
def _all_but_letters(encoding: str) -> bytes:
    """The bytes that are ASCII, or no letter in this single-byte encoding."""
    return ASCII_BYTES + bytes(
        byte for byte in range(0x80, 0x100) if not decode_as(bytes([byte]), encoding).isalpha()
    )
