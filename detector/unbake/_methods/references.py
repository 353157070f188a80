"""Character references to letters, such as &#257; and &Sigma;. Each counts as the letter that it stands for.

Pages use them for the letters that their encoding lacks, so raw bytes and references mix within a word.
"""

import re
from html.entities import name2codepoint

MAX_REFERENCE = 10  # bytes, as in "&thetasym;"
PLACEHOLDER = 0x01  # stands for a reference among a word's bytes; every encoding reads it as itself

_REFERENCE = re.compile(rb"&(?:#([0-9]{1,7})|#[Xx]([0-9A-Fa-f]{1,6})|([A-Za-z]{1,8}));")


def _is_letter(code: int) -> bool:
    """Roughly: the blocks of the alphabets, and those of kana, ideographs and Hangul."""
    return 0xC0 <= code < 0x2000 or 0x3040 <= code < 0xD800


NAMED_LETTERS = {name.encode(): code for name, code in name2codepoint.items() if _is_letter(code)}


def letter_at(body: bytes, start: int) -> tuple[int, int] | None:
    """The letter of the reference that starts here, and the reference's length."""
    if not (found := _REFERENCE.match(body, start)):
        return None
    decimal, hexadecimal, name = found.groups()
    code = NAMED_LETTERS.get(name, 0) if name else int(decimal) if decimal else int(hexadecimal, 16)
    return (code, found.end() - start) if _is_letter(code) else None


def letter_before(body: bytes, start: int, end: int) -> tuple[int, int] | None:
    """The same for a reference that body[start:end] ends with."""
    at = body.rfind(b"&", max(start, end - MAX_REFERENCE), end)
    found = letter_at(body, at) if at >= 0 else None
    return found if found and at + found[1] == end else None
