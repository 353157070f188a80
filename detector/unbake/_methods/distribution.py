"""Method 2, character distribution: how common each character is in a language.

A language gives its commonest letters a symbol each, and shares one symbol among the rest of a script.
The cost here is the character's share of its symbol, so for CJK it is the whole frequency table.
"""

from collections.abc import Sequence

from unbake._methods.model import IDEOGRAPH_SHAPE, Model


def symbols_and_cost(model: Model, language: int, chars: Sequence[int]) -> tuple[list[int], int]:
    """The characters as the language's symbols, and the cost of their being these very characters."""
    index, pages = model.tables.page_index, model.tables.pages
    count = len(model.languages)
    entries = [pages[index[(char >> 8) * count + language] * 256 + (char & 0xFF)] for char in chars]
    return [entry & 0xFF for entry in entries], sum(entry >> 8 for entry in entries)


def top_512_ratio(model: Model, language: int, chars: Sequence[int]) -> float | None:
    """Li and Momoi's measure: CJK characters among the language's 512 commonest, over the rest."""
    commonest = model.commonest.get(model.languages[language])
    counted = [char for char in chars if model.tables.shapes[char] == IDEOGRAPH_SHAPE]
    if commonest is None or not counted:
        return None
    hits = sum(chr(char) in commonest for char in counted)
    return hits / max(1, len(counted) - hits)
