"""8-bit text with parts that no 8-bit encoding can read: appended UTF-16, or raw binary fields."""

import re
from collections.abc import Callable

from unbake._detection.result import Detection
from unbake._detection.whole_text import WINDOW, text_cost
from unbake._encodings.decoders import decode_as
from unbake._methods.model import BIT

TAIL_WINDOW = 4096  # bytes from the first NUL, in which a line must end
TAIL_PRIOR = 12 * BIT  # against a body that is UTF-16 throughout
TAIL_MARGIN = 1 * BIT  # a confidence of 0.67: the encoding is right, but for only a part of the text
FIELDS_MARGIN = 4 * BIT  # 0.94
FIELDS_WINDOW = 1 << 16  # bytes
MIN_TEXT_RUN = 12  # characters with no control or error. Random bytes give one in some 10,000 places
MIN_WORD_BYTES = 4
MIN_WORDS_MARGIN = 24 * BIT  # over noise: a real word has it, and one that random bytes made has not
# Read as UTF-8, a hash has one control to four errors, and one NUL to 100. Legacy text has far fewer controls
# than that, and a binary format has far more NULs. These two limits rule them out.
MOST_ERRORS_PER_CONTROL, FEWEST_ERRORS_PER_NUL = 24, 12

_CONTROLS = "\0-\x08\x0e-\x1a\x1c-\x1f"
_CONTROL = re.compile(f"[{_CONTROLS}]".encode())
_CONTROL_BYTES = b"".join(_CONTROL.findall(bytes(range(0x20))))
_TEXT_RUN = re.compile(f"[^{_CONTROLS}\ufffd]{{{MIN_TEXT_RUN},}}+")
_UTF16_LINE_END = re.compile(rb"[^\0]\0\n\0")
_ASCII_SIGN = re.compile(r"[\0-@\[-`{-\x7f]+")


def find_text_before_utf16(body: bytes, detect_part: Callable[[bytes], Detection]) -> Detection | None:
    """PowerShell's `>>` appends UTF-16 to any file. The answer is the encoding of the start."""
    nul = body.find(0)
    tail = body[max(0, nul - 1) : nul + TAIL_WINDOW]
    if nul < 0 or b"\0\0\0" in tail or not _UTF16_LINE_END.search(tail):
        return None
    # The UTF-16 starts with a line or, if the head is one line with no end, at its first letter.
    first_letter = max(0, next(_CONTROL.finditer(body, max(0, nul - WINDOW))).start() - 1)
    head = body[: body.rfind(b"\n", 0, first_letter) + 1 or first_letter]
    found = detect_part(head)
    assert found.encoding
    # The head may be UTF-16 too, in a script that has no NUL bytes.
    start = body[: min(WINDOW, len(head) + len(head) % 2)]
    as_wide = min(text_cost(decode_as(start, encoding)) for encoding in ("UTF-16LE", "UTF-16BE"))
    if text_cost(decode_as(head[:WINDOW], found.encoding)) + TAIL_PRIOR >= as_wide:
        return None
    if found.method == "ascii" and not body.isascii():
        return Detection("UTF-8", "coding-scheme", TAIL_MARGIN)
    return found._with_margin_at_most(TAIL_MARGIN)


def find_utf8_among_binary_fields(body: bytes, detect_part: Callable[[bytes], Detection]) -> Detection | None:
    """A database dump may hold keys and hashes as they are. Its text is judged without them."""
    window = body[:FIELDS_WINDOW]
    if not (controls := len(window) - len(window.translate(None, _CONTROL_BYTES))):
        return None
    text = window.decode(errors="replace")
    errors = text.count("\ufffd")
    if errors > MOST_ERRORS_PER_CONTROL * controls or errors < FEWEST_ERRORS_PER_NUL * window.count(0):
        return None
    if not _TEXT_RUN.match(text):
        return None  # A binary format starts with its magic number.
    # Two bytes of a hash may be valid UTF-8 by chance. So skip short words, and those that touch a field.
    inner_words = (word for run in _TEXT_RUN.findall(text) for word in _ASCII_SIGN.split(run)[1:-1])
    words = b" ".join(data for word in inner_words if len(data := word.encode()) >= MIN_WORD_BYTES)
    found = detect_part(words + b"\n")
    if found.encoding != "UTF-8" or found._margin < MIN_WORDS_MARGIN:
        return None
    return Detection("UTF-8", "coding-scheme", FIELDS_MARGIN)
