"""Method 1, the coding scheme: state machines cut bytes into characters.

An illegal sequence is expensive, not fatal: it yields ILLEGAL, and the machine starts again.
"""

import re
from collections.abc import Iterator

from unbake._methods.model import ASTRAL, CUT, FIRST_STATE, ILLEGAL, LAST_STATE, UTF8, Model

NON_ASCII = re.compile(rb"[\x80-\xff]")
# The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
_SECOND_BYTES = {0xE0: (0xA0, 0xBF), 0xED: (0x80, 0x9F), 0xF0: (0x90, 0xBF), 0xF4: (0x80, 0x8F)}


def _utf8_character(data: bytes, start: int) -> tuple[int, int]:
    """The character that starts with a non-ASCII byte, and where it ends."""
    lead = data[start]
    if not 0xC2 <= lead <= 0xF4:
        return ILLEGAL, start + 1
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    low, high = _SECOND_BYTES.get(lead, (0x80, 0xBF))
    code = lead & (0x7F >> length)
    for position in range(start + 1, start + length):
        if position == len(data):
            return CUT, position
        if not low <= data[position] <= high:
            return ILLEGAL, position
        code = code << 6 | data[position] & 0x3F
        low, high = 0x80, 0xBF
    # A sound U+FFFD or U+FFFF must not be taken for ILLEGAL or CUT.
    return (ASTRAL if code > ASTRAL else code), start + length


def utf8_census(body: bytes, max_bytes: int, max_errors: int) -> tuple[int, int, int, bool]:
    """Counts UTF-8 sequences among the body's first non-ASCII bytes: the first four fields of a `Survey`."""
    characters = variety = errors = position = bytes_read = 0
    seen = set()
    while bytes_read < max_bytes and errors - characters < max_errors:
        if not (found := NON_ASCII.search(body, position)):
            return characters, variety, errors, True
        code, position = _utf8_character(body, found.start())
        length = position - found.start()
        bytes_read += length
        if code == ILLEGAL or (code == CUT and length == 1 and not characters):
            errors += 1
        elif code != CUT or length > 1:
            characters += 1
            if code % 64 not in seen:
                seen.add(code % 64)
                variety += length - 1
    return characters, variety, errors, False


def _steps(model: Model, encoding: int, data: bytes) -> Iterator[tuple[int, int]]:
    states, start = model.tables.states, model.encoding_records[encoding].start_state
    position = 0
    while position < len(data):
        first = position
        if encoding == UTF8:
            is_ascii = data[first] < 0x80
            code, position = (data[first], first + 1) if is_ascii else _utf8_character(data, first)
        else:
            code = FIRST_STATE + start
            while FIRST_STATE <= code <= LAST_STATE and position < len(data):
                code = states[(code - FIRST_STATE) * 256 + data[position]]
                position += 1
            if FIRST_STATE <= code <= LAST_STATE:
                code = CUT
            elif code == ILLEGAL and position - first > 1 and data[position - 1] < 0x80:
                position -= 1  # as in browsers, a bad sequence does not swallow ASCII
        yield first, code


def characters(model: Model, encoding: int, word: bytes, *, cut: bool) -> list[int]:
    """The word's characters. Only a word that was `cut` may end halfway through one."""
    return [ILLEGAL if code == CUT and not cut else code for _, code in _steps(model, encoding, word)]


def first_illegal(model: Model, encoding: int, data: bytes) -> int | None:
    return next((offset for offset, code in _steps(model, encoding, data) if code == ILLEGAL), None)
