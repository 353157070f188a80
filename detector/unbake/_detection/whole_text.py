"""Bodies in which ASCII bytes are not ASCII: UTF-16 and UTF-32 without a BOM, EBCDIC, and binary data.

No word can be cut out of these, so each reading is charged for every byte of the body's start.
"""

import re

from unbake._detection.priors import Hints
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT

WINDOW = 512  # bytes
PRIOR_BITS = 16  # these are rare, and a wrong label of this kind can turn text into markup
EBCDIC_PRIOR_BITS = 32
MAX_CONTROL_SHARE = 1 / 40  # of the bytes of text; random bytes have one in 12
MAX_NUL_SHARE = 1 / 8  # of the bytes: with more, one control marks a table of numbers
MAX_ERROR_SHARE = 1 / 50  # of the characters
CONTROL_WINDOW = 2048  # bytes
MIN_NON_ASCII_SHARE = 1 / 12  # of the bytes: UTF-16 with no controls has the fewest in kana, about one in 10

_SPACE_COST = 1 * BIT
_NUL_COST = 8 * BIT  # as a separator in 8-bit text; the rest of a run of padding is free
_BYTE_COST, _ZERO_COST = 8 * BIT, 1 * BIT  # in binary data
_NO_TEXT = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f\ue000-\uf8ff\ufffd-\uffff]")
_READINGS = [name for name, row in ENCODINGS.items() if row.family in ("wide", "ebcdic")]
_ASCII = bytes(range(0x80))
_EBCDIC_SPACE = b"\x40"
# Not NUL, white space, ESC, or what terminals and DOS leave in text: bell, backspace, shifts, Ctrl-Z.
_BINARY_BYTES = bytes([*range(1, 7), *range(0x10, 0x1A), *range(0x1C, 0x20)])


def text_cost(text: str) -> int:
    """The cost of every character of the text, in the language that suits it best."""
    # Our own chunks, since the engine reads only the start of a long word.
    words = re.findall(r"[^ \t\r\n\x85\0]{1,48}", text)
    costs, _ = load_engine().text_costs(" ".join(words).encode("utf-8", "replace"))
    spaces = len(text) - sum(map(len, words)) - text.count("\0")
    return min(costs) + _SPACE_COST * spaces + _NUL_COST * len(re.findall("\0+", text))


def is_favoured(hints: Hints) -> bool:
    return any(encoding in _READINGS for encoding, _ in hints.favoured)


def _has_ebcdic_spaces(start: bytes) -> bool:
    return start.count(_EBCDIC_SPACE) > start.count(b" ")


def has_little_ascii_text(body: bytes) -> bool:
    start = body[:WINDOW]
    return len(start.translate(None, _ASCII)) >= MIN_NON_ASCII_SHARE * len(start) or _has_ebcdic_spaces(start)


def _holds_together(text: str) -> bool:
    """Tables of small numbers decode without error too, but to controls and private use."""
    text = text.rstrip("\0")
    return bool(text) and len(_NO_TEXT.findall(text[:-1])) <= MAX_ERROR_SHARE * len(text)


def _is_plausible(start: bytes, encoding: str, hints: Hints) -> bool:
    if encoding.startswith("UTF-32"):
        return start.count(0) >= len(start) // 4
    if ENCODINGS[encoding].family == "ebcdic":
        return hints.bits_for(encoding) > 0 or _has_ebcdic_spaces(start)
    return True


def find_whole_text(body: bytes, hints: Hints, rival: str) -> Verdict | None:
    """A wide or EBCDIC reading that beats both the rival encoding and binary data."""
    start = body[:WINDOW]
    costs = {}
    for encoding in _READINGS:
        if _is_plausible(start, encoding, hints) and _holds_together(text := decode_as(start, encoding)):
            prior = PRIOR_BITS if ENCODINGS[encoding].family == "wide" else EBCDIC_PRIOR_BITS
            prior = -BIT * bits if (bits := hints.bits_for(encoding)) else BIT * prior
            costs[encoding] = prior + text_cost(text)
    if not costs:
        return None
    best = min(costs, key=costs.__getitem__)
    text = decode_as(start, best)
    zeros = start.count(0)
    as_binary = _BYTE_COST * (len(start) - zeros) + _ZERO_COST * zeros
    others = [cost for encoding, cost in costs.items() if decode_as(start, encoding) != text]
    lead = min(as_binary, text_cost(decode_as(start, rival)), *others) - costs[best]
    method = "coding-scheme" if ENCODINGS[best].family == "wide" else "sequence"
    # More of the body may bring a better rival, but none that explains NUL bytes.
    settled = len(body) > CONTROL_WINDOW and b"\0" in start
    return Verdict(best, method, lead, settled=settled) if lead > 0 else None


def find_binary(body: bytes, *, fits_a_language: bool) -> Verdict | None:
    start = body[:CONTROL_WINDOW]
    content = start.replace(b"\0", b"")
    controls = len(content) - len(content.translate(None, _BINARY_BYTES))
    is_tar = start[257:262] == b"ustar"
    is_sparse = len(content) < (1 - MAX_NUL_SHARE) * len(start)
    if is_tar or controls > (0 if is_sparse else max(1, MAX_CONTROL_SHARE * len(content))):
        return Verdict(None, "binary", CERTAIN if is_tar else 4 * BIT * controls)
    if not content.strip() and b"\0" in start and not body.strip(b"\0"):
        return Verdict(None, "binary", CERTAIN)
    if not fits_a_language and (controls or len(content) < len(start)):
        return Verdict(None, "binary", 4 * BIT)
    return None
