"""8-bit text with parts that no 8-bit encoding can read: appended UTF-16, or raw binary fields."""

import re

from unbake._detection.from_bytes import POOR_FIT, as_8_bit_text
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._detection.whole_text import PRIOR_BITS, WINDOW, find_whole_text, text_cost
from unbake._encodings.decoders import decode_as
from unbake._methods.engine import load_engine
from unbake._methods.model import BIT

TAIL_MARGIN = 1 * BIT  # a confidence of 0.67: the encoding is right, but for only a part of the text
FIELDS_MARGIN = 4 * BIT  # 0.94
FIELDS_WINDOW = 1 << 16  # bytes
MIN_TEXT_RUN = 12  # characters with no control or error. Random bytes give one in some 10,000 places
MIN_TEXT_SHARE = 1 / 4  # of the window, in such runs
# Random bytes have one control to four errors, and one NUL to 100. Legacy text has fewer controls, and the
# numbers in a binary format have more NULs.
MOST_ERRORS_PER_CONTROL, FEWEST_ERRORS_PER_NUL = 24, 12

_CONTROLS = "\0-\x08\x0e-\x1a\x1c-\x1f"
_CONTROL = re.compile(f"[{_CONTROLS}]".encode())
_TEXT_RUN = re.compile(f"[^{_CONTROLS}\ufffd]{{{MIN_TEXT_RUN},}}+")
_ASCII_SIGN = re.compile(r"[\0-@\[-`{-\x7f]+")


def find_text_before_utf16(body: bytes, hints: Hints) -> Detection | None:
    """PowerShell's `>>` appends UTF-16 to any file. The answer is the encoding of the start."""
    nul = body.find(0)
    if nul < 0 or not (control := _CONTROL.search(body, max(0, nul - WINDOW))):
        return None
    # The UTF-16 starts with a line or, after a last line with no line end, at its first letter.
    first_letter = max(0, control.start() - 1)
    splits = dict.fromkeys((body.rfind(b"\n", 0, first_letter) + 1, first_letter))
    return next(filter(None, (_head_before(body, split, hints) for split in splits if split)), None)


def _head_before(body: bytes, split: int, hints: Hints) -> Detection | None:
    """The encoding of the head, if it fits better than UTF-16 does, and UTF-16 fits what follows."""
    head = body[:split]
    found = as_8_bit_text(head, load_engine().survey(head), hints)
    assert found.encoding
    own, *as_wide = (
        text_cost(decode_as(head[:WINDOW], each)) for each in (found.encoding, "UTF-16LE", "UTF-16BE")
    )
    if own + BIT * PRIOR_BITS >= min(as_wide):
        return None
    tail = find_whole_text(body[split : split + WINDOW].removeprefix(b"\xff\xfe"), hints, found)
    if not (tail and tail.method == "coding-scheme"):
        return None
    if found.method == "ascii" and not body.isascii():
        return Detection("UTF-8", "coding-scheme", TAIL_MARGIN)
    return found._with_margin_at_most(TAIL_MARGIN)


def find_utf8_among_binary_fields(body: bytes, hints: Hints) -> Detection | None:
    """A database dump may hold keys and hashes as they are. Its text is judged without them."""
    window = body[:FIELDS_WINDOW]
    text = window.decode(errors="replace")
    errors, controls = text.count("\ufffd"), len(_CONTROL.findall(window))
    if errors > MOST_ERRORS_PER_CONTROL * controls or errors < FEWEST_ERRORS_PER_NUL * window.count(0):
        return None
    runs = _TEXT_RUN.findall(text)
    if not _TEXT_RUN.match(text) or sum(map(len, runs)) < MIN_TEXT_SHARE * len(text):
        return None
    # The first and last word of a run touch a binary field, and may be valid UTF-8 by chance.
    words = " ".join(word for run in runs for word in _ASCII_SIGN.split(run)[1:-1]).encode()
    found = as_8_bit_text(words + b"\n", load_engine().survey(words), hints)
    if found.encoding != "UTF-8" or found._margin < POOR_FIT:
        return None
    return Detection("UTF-8", "coding-scheme", FIELDS_MARGIN)
