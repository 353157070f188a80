"""Misread UTF-8 in which a byte was later dropped, or replaced by a look-alike: `Ãndice`, `Weâ€TMre`.

Such a byte is unknown. Each byte that could have left what we see is tried, and the language model chooses.
"""

import re
import unicodedata
from functools import cache, lru_cache

from unbake._encodings.decoders import decode_as
from unbake._mend import costs
from unbake._methods.model import BIT

SURE = 3 * BIT  # the lead that a reading needs over the next, for each byte after the first: odds of 8 to 1
LOOK_ALIKE, DROPPED = 2 * BIT, 5 * BIT  # the cost of assuming that this happened to a byte
SELDOM = 6 * BIT  # more, for a rare loss: a dropped soft hyphen or no-break space, or ? for a printable byte
MARK = 12 * BIT  # for each of `_CHEAP_MARKS` in a reading, as in `”"`. The model prices those too low.
MAX_READINGS = 48  # with more, as for `â??`, none can be sure
CONTEXT = 12  # characters on each side

# ASCII marks, loose accents, and symbols such as †.
_CHEAP_MARKS = re.compile("[!-/?]+|[\u0300-\u036f\u2000-\u200a\u2020-\u2bff]")
_PLAIN_MARKS = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")


def undo_utf8(text: str, read_as: str, has_controls: bool, priors: costs.Costs) -> str:
    """The text with each misread character decoded. One that the model is not sure of stays as it is."""
    parts = _pieces(read_as).split(text)
    readings = {at: _readings(parts[at], read_as, has_controls) for at in range(1, len(parts), 2)}
    written = [readings[at][0][1] if readings.get(at) else part for at, part in enumerate(parts)]
    # A lone Ã may be sound, as in IRMÃ. In `dÃ©jÃ`, the Ã© shows misreading, so leaving the Ã costs more.
    as_it_is = costs.LOST * any(not parts[at][1:].isascii() for at in readings)
    guesses = [at for at, options in readings.items() if options and options[0][0]]
    stays = {}
    for at in [*guesses[:0:-1], *guesses]:  # back and forth, since two guesses may be neighbours
        piece, (before, after) = parts[at], _context(written, at)
        rivals = [(as_it_is + MARK * len(_CHEAP_MARKS.findall(piece)), piece), *readings[at]]
        priced = sorted((cost + costs.cost(before + each + after, priors), each) for cost, each in rivals)
        least, best = priced[0]
        written[at] = best
        lead = next((cost for cost, each in priced if each[0] != best[0]), least) - least
        # In alt="BOGOTÃ" the quote may end an attribute or a JSON string, so it is never taken.
        takes_quote = piece[-1] in "'\"" and best[-1] not in "'\"" and not after[:1].isalpha()
        stays[at] = takes_quote or lead < SURE * (len(best[0].encode()) - 1)
    for at in readings.keys() - guesses:
        is_by_chance = written[at][0] < "\u0800" and costs.is_lone_oddity(written[at][0])
        stays[at] = is_by_chance and not re.search(r"[^\W\0-\x7f]", "".join(_context(written, at)))
    return "".join(parts[at] if stays.get(at) else each for at, each in enumerate(written))


def _context(parts: list[str], at: int) -> tuple[str, str]:
    before, after = "".join(parts[max(0, at - CONTEXT) : at]), "".join(parts[at + 1 : at + CONTEXT])
    return before[-CONTEXT:].rpartition(" ")[2], after[:CONTEXT].partition(" ")[0]


def shows_utf8(text: str, read_as: str) -> bool:
    """Whether there is more than a first byte among capitals, like the sound Ã of `S Ã O`."""
    pieces = _pieces(read_as).findall(text)
    return any(not piece[1:].isascii() for piece in pieces) or bool(re.search("[a-z][Â-ß]|Ã *[a-z]", text))


@lru_cache(maxsize=4096)
def _readings(piece: str, read_as: str, has_controls: bool) -> list[tuple[int, str]]:
    """What a first byte and the characters after it may have been, each with the cost of its losses.

    Two losses in one character would be guesswork, unless both left a look-alike.
    """
    first = _first_bytes(read_as)[piece[0]]
    paths = [(0, bytes([first]), piece[1:])]
    for _ in range(1 + (first >= 0xE0) + (first >= 0xF0)):
        paths = [
            (total + cost, data + bytes([byte]), rest.removeprefix(trace))
            for total, data, rest in paths
            for trace, byte, cost in _traces(read_as, has_controls)
            if rest.startswith(trace) and (not (total and cost) or total == cost == LOOK_ALIKE)
        ]
    found: dict[str, int] = {}
    for cost, data, rest in sorted(paths):
        if character := data.decode(errors="ignore"):
            if not cost:
                return [(0, character + rest)]
            found.setdefault(character + rest, cost + MARK * len(_CHEAP_MARKS.findall(character + rest)))
            if (
                piece[1:] == " " and not rest
            ):  # In `Ã la`, the byte A0 and the space after it became one space.
                found[character + " "] = found[character] + BIT
    likeliest = sorted(found, key=lambda each: found[each] + costs.cost(each, costs.web_priors()))
    return [(found[each], each) for each in likeliest] if len(found) <= MAX_READINGS else []


@cache
def _traces(read_as: str, has_controls: bool = False) -> list[tuple[str, int, int]]:
    """What may be left of each byte that continues a character, with the byte and the cost of that."""
    traces = []
    for byte in range(0x80, 0xC0):
        shown = decode_as(bytes([byte]), read_as).replace("\ufffd", chr(byte))
        left = {unicodedata.normalize("NFKC", shown): LOOK_ALIKE, shown.translate(_PLAIN_MARKS): LOOK_ALIKE}
        if byte < 0xA0:
            left |= {"?": LOOK_ALIKE + SELDOM * shown.isprintable(), chr(byte): 0}
        if "\x80" <= shown < "\xa0":  # Undefined here, as 0x81 is. If the text kept one such, it lost none.
            left = {} if has_controls else left | {"\ufffd": LOOK_ALIKE, "": DROPPED}
        elif not shown.isprintable():  # a no-break space or a soft hyphen
            left[""] = DROPPED + SELDOM
        traces += [(trace, byte, cost) for trace, cost in (left | {shown: 0}).items()]
    return traces


@cache
def _first_bytes(read_as: str) -> dict[str, int]:
    return {decode_as(bytes([byte]), read_as): byte for byte in range(0xC2, 0xF5)}


@cache
def _pieces(read_as: str) -> re.Pattern[str]:
    """A character's first byte, with what may be left of the others."""
    traces = sorted({trace for trace, _, _ in _traces(read_as) if trace}, key=len, reverse=True)
    return re.compile(f"([{''.join(_first_bytes(read_as))}](?:{'|'.join(map(re.escape, traces))}){{0,3}})")
