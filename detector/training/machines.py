"""Coding-scheme state machines, derived from the decoders."""

from functools import cache

from training.characters import FOLDED
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ENCODINGS
from unbake._methods.model import ASTRAL, FIRST_STATE, ILLEGAL, PLANE_SIZE

Row = list[int]

_READ_AS = {"VNI": "windows-1252"}  # a byte of VNI may be two characters, so its language row is respelled
_RARE_HAN = 0x9FA5  # stands for characters too rare to tell apart
_HIGH_HALF = range(0xA1, 0xFF)
_DIGITS = range(0x30, 0x3A)
# Characters of three and four bytes: the values of each byte, and what stands for them all.
_LONG_CHARACTERS = {
    "GBK": ([range(0x81, 0xFF), _DIGITS, range(0x81, 0xFF), _DIGITS], ASTRAL),
    "EUC-JP": ([range(0x8F, 0x90), _HIGH_HALF, _HIGH_HALF], _RARE_HAN),
    "EUC-TW": ([range(0x8E, 0x8F), range(0xA1, 0xB1), _HIGH_HALF, _HIGH_HALF], _RARE_HAN),
}


def _character(sequence: bytes, encoding: str) -> int:
    text = decode_as(b" " + sequence, _READ_AS.get(encoding, encoding))[1:]
    if len(text) != 1:
        return ILLEGAL
    return ord(text) if ord(text) < PLANE_SIZE else _RARE_HAN


@cache
def characters_of(encoding: str) -> dict[bytes, int]:
    """Every legal character of one or two bytes."""
    table = {bytes([byte]): _character(bytes([byte]), encoding) for byte in range(256)}
    if ENCODINGS[encoding].family == "multi-byte":
        leads = [lead for lead, code in table.items() if code == ILLEGAL]
        pairs = (lead + bytes([trail]) for lead in leads for trail in range(0x30, 0xFF))
        table |= {pair: _character(pair, encoding) for pair in pairs}
    return {sequence: code for sequence, code in table.items() if code != ILLEGAL}


@cache
def encoder_for(encoding: str) -> dict[int, str]:
    """For `str.translate`: each character's bytes, as Latin-1."""
    table = {code: sequence.decode("latin-1") for sequence, code in characters_of(encoding).items()}
    return {ord(FOLDED[code]): text for code, text in table.items()} | table


def add_machine(rows: list[Row], encoding: str) -> int:
    """Append the encoding's states to `rows`, and return the one that it starts in."""
    start = len(rows)
    rows.append([ILLEGAL] * 256)

    def new_state() -> int:
        rows.append([ILLEGAL] * 256)
        return len(rows) - 1

    def state_after(lead: int) -> Row:
        if rows[start][lead] == ILLEGAL:
            rows[start][lead] = FIRST_STATE + new_state()
        return rows[rows[start][lead] - FIRST_STATE]

    for sequence, code in characters_of(encoding).items():
        row = rows[start] if len(sequence) == 1 else state_after(sequence[0])
        row[sequence[-1]] = code

    if encoding in _LONG_CHARACTERS:
        (leads, seconds, *rest), outcome = _LONG_CHARACTERS[encoding]
        for values in reversed(rest):
            state = new_state()
            rows[state][values.start : values.stop] = [outcome] * len(values)
            outcome = FIRST_STATE + state
        for lead in leads:
            state_after(lead)[seconds.start : seconds.stop] = [outcome] * len(seconds)
    return start
