"""The character sets of Unicode text: which scripts it uses, and which legacy encodings can hold it."""

import functools
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from unbake._encodings.codecs.base import load_table
from unbake._encodings.decoders import browser_codec, decode_as
from unbake._encodings.labels import squash
from unbake._encodings.table import ENCODINGS, Encoding

# Digits, punctuation and symbols; combining marks; unassigned code points.
_NO_SCRIPT = ("Common", "Inherited", "Unknown")
_VIETNAMESE_TONES = "\u0300\u0301\u0303\u0309\u0323"


class CharacterSets(NamedTuple):
    scripts: Mapping[str, float]  # by Unicode's name for the script, largest share first
    repertoires: tuple[str, ...]  # names of encodings, without the UTFs, which hold any text


CharacterSets.__module__ = "unbake"  # the name that its pickles hold


def character_sets(text: str) -> CharacterSets:
    """Which scripts `text` uses, and which legacy encodings have all of its characters.

    Shares are of the characters that belong to a script, so they add up to 1 unless there are none.
    Fitting an encoding says little of the language: GBK also holds Russian and kana.
    """
    if not isinstance(text, str):
        raise TypeError(f"pass a str, not {type(text).__name__}: unbake.decode(body) gives one")
    counts = Counter(text.removeprefix("\ufeff"))
    characters = "".join(counts)
    legacy = (row for row in ENCODINGS.values() if row.family not in ("utf-8", "wide"))
    return CharacterSets(_script_shares(counts), tuple(row.name for row in legacy if _holds(row, characters)))


def _script_shares(counts: Counter[str]) -> dict[str, float]:
    by_script: Counter[str] = Counter()
    for character, count in counts.items():
        if (name := _script_of(character)) not in _NO_SCRIPT:
            by_script[name] += count
    total = by_script.total()
    return {name: count / total for name, count in by_script.most_common()}


def _script_of(character: str) -> str:
    """Unicode's Script property, which Python's `unicodedata` lacks."""
    table = load_table("scripts")  # the first code point of each range, its ISO 15924 code, and their names
    code = table["codes"][bisect_right(table["starts"], ord(character)) - 1]
    return str(table["names"][code])


def script_named(name: str) -> str | None:
    """Unicode's spelling of a script's name or code."""
    names: dict[str, str] = load_table("scripts")["names"]
    spellings = {squash(each): proper for code, proper in names.items() for each in (code, proper)}
    return spellings.get(squash(name))


def _holds(encoding: Encoding, characters: str) -> bool:
    if encoding.family == "ascii":
        return characters.isascii()
    if encoding.family in ("single-byte", "ebcdic") and encoding.name != "VNI":
        return _single_byte_repertoire(encoding.name).issuperset(characters)
    codec = browser_codec(encoding.name)
    try:
        body = codec.encode(characters)[0]
    except UnicodeEncodeError:
        return False
    # GBK is read as gb18030, but only has its codes of one and two bytes.
    if encoding.name == "GBK" and any(len(codec.encode(character)[0]) > 2 for character in characters):
        return False
    # Some encoders write a look-alike, such as a backslash for the yen sign.
    return decode_as(body, encoding.name) == characters


@functools.cache
def _single_byte_repertoire(encoding: str) -> frozenset[str]:
    characters = set(decode_as(bytes(range(256)), encoding)) - {"\ufffd"}
    if encoding == "windows-1258":  # which writes most toned vowels as two bytes
        toned = (
            unicodedata.normalize("NFC", base + tone) for base in characters for tone in _VIETNAMESE_TONES
        )
        characters |= {letter for letter in toned if len(letter) == 1}
    return frozenset(characters)
