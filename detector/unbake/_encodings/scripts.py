"""Unicode's Script property, which Python's `unicodedata` lacks."""

import functools
import re
from bisect import bisect_right
from typing import TypedDict

from unbake._encodings.codecs.base import load_table


class _ScriptTable(TypedDict):
    starts: list[int]  # of the ranges of code points
    codes: list[str]  # ISO 15924, for each range
    names: dict[str, str]  # by code


@functools.cache
def _table() -> _ScriptTable:
    table: _ScriptTable = load_table("scripts")
    return table


def script_of(character: str) -> str:
    table = _table()
    return table["names"][table["codes"][bisect_right(table["starts"], ord(character)) - 1]]


def script_named(name: str) -> str | None:
    """Unicode's spelling of a script's name or code."""
    spellings = {
        _squash(each): proper for code, proper in _table()["names"].items() for each in (code, proper)
    }
    return spellings.get(_squash(name))


def _squash(name: str) -> str:
    return re.sub("[-_ ]", "", name.lower())
