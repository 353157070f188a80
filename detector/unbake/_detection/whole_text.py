"""Bodies in which ASCII bytes are not ASCII: UTF-16 and UTF-32 without a BOM, and EBCDIC.

The kernel cannot find words among such bytes. So each candidate decodes the start of the body, and the model
prices that text.
"""

import re

from unbake._detection import binary, ebcdic
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT

WINDOW = 512  # bytes
PRIOR_BITS = 16  # these are rare, and a wrong label of this kind can turn text into markup
EBCDIC_PRIOR_BITS = 32
# Characters. Text has a space, a stop or an ASCII word this often. 16-bit integers read as UTF-16 do not.
LONGEST_WITHOUT_PAUSE = 128
MAX_ERROR_SHARE = 1 / 50  # of the characters
MIN_NON_ASCII_SHARE = 1 / 12  # of the bytes: UTF-16 with no controls has the fewest in kana, about one in 10

_SPACE_COST = 1 * BIT
_NUL_COST = 8 * BIT  # as a separator in 8-bit text; the rest of a run of padding is free
_BYTE_COST, _ZERO_COST = 8 * BIT, 1 * BIT  # in binary data
_NO_TEXT = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f\ue000-\uf8ff\ufffd-\uffff\U00034000-\U000dffff]")
_PAUSE = re.compile("[\t\n\r ,.;<>\u3000-\u3002\uff01-\uff1f]|[A-Za-z0-9]{8}")
_PLAIN_ASCII = re.compile(rb"[\t\n\r -~]{64}")  # as UTF-16, 32 ideographs that real text never has in a row


def text_cost(text: str) -> int:
    """The cost of every character of the text, in the language that suits it best."""
    # Long words are cut up, since the engine reads only the start of each.
    words = re.findall(r"[^ \t\r\n\x85\0]{1,48}", text)
    costs, _ = load_engine().text_costs(" ".join(words).encode("utf-8", "replace"))
    spaces = len(text) - sum(map(len, words)) - text.count("\0")
    return min(costs) + _SPACE_COST * spaces + _NUL_COST * len(re.findall("\0+", text))


def _has_ebcdic_spaces(start: bytes) -> bool:
    return start.count(ebcdic.SPACE) > start.count(b" ")


def has_little_ascii_text(body: bytes) -> bool:
    start = body[:WINDOW]
    non_ascii = len(start.translate(None, ASCII_BYTES))
    return non_ascii >= MIN_NON_ASCII_SHARE * len(start) or _has_ebcdic_spaces(start)


def _looks_like_text(text: str) -> bool:
    """Tables of small numbers decode without error too, but to controls and private use."""
    text = text.rstrip("\0")
    if len(_PAUSE.findall(text)) < len(text) // LONGEST_WITHOUT_PAUSE:
        return False
    return bool(text) and len(_NO_TEXT.findall(text[:-1])) <= MAX_ERROR_SHARE * len(text)


def _is_plausible(start: bytes, encoding: str) -> bool:
    if encoding.startswith("UTF-32"):
        return start.count(0) >= len(start) // 4
    return not _PLAIN_ASCII.match(start)


def _prior(encoding: str, hints: Hints) -> int:
    if bits := hints.bits_for(encoding):
        return -BIT * bits
    return BIT * (PRIOR_BITS if ENCODINGS[encoding].is_wide else EBCDIC_PRIOR_BITS)


def find_whole_text(body: bytes, hints: Hints, rival: Detection) -> Detection | None:
    """A wide or EBCDIC encoding that beats both the rival encoding and binary data."""
    start = body[:WINDOW]
    encodings = [name for name, row in ENCODINGS.items() if row.is_wide and _is_plausible(start, name)]
    page = None
    if _has_ebcdic_spaces(start) or any(map(hints.bits_for, ebcdic.PAGES)):
        page, page_margin = ebcdic.likeliest_page(body, hints)
        encodings.append(page)
    texts = {encoding: decode_as(start, encoding) for encoding in encodings}
    costs = {
        name: _prior(name, hints) + text_cost(text) for name, text in texts.items() if _looks_like_text(text)
    }
    if not costs:
        return None
    best = min(costs, key=costs.__getitem__)
    zeros = start.count(0)
    as_binary = _BYTE_COST * (len(start) - zeros) + _ZERO_COST * zeros
    margin = min(as_binary, text_cost(decode_as(start, rival.encoding or "US-ASCII"))) - costs[best]
    if margin <= 0:
        return None
    margin = min([margin, *(cost - costs[best] for encoding, cost in costs.items() if encoding != best)])
    if best == page:
        return Detection(best, "sequence", min(margin, page_margin))
    if not (0 in start or _PAUSE.search(decode_as(start, best))):
        margin = min(margin, ebcdic.DOUBTFUL_MARGIN)  # nearly any two bytes are some ideograph or syllable
    # With NUL bytes in it, no 8-bit encoding can win later, however the body goes on.
    return Detection(best, "coding-scheme", margin, is_settled=len(body) > binary.WINDOW and b"\0" in start)
