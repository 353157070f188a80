"""Method 3, sequences: byte pairs pick the finalists, and letter triples, shapes and words rank them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from unbake._methods.model import (
    ASCII_SYMBOLS,
    DIGIT_SHAPE,
    EDGE_SHAPE,
    SHAPE_COUNT,
    Model,
    row_width,
)
from unbake._methods.model import BYTE_CLASS_COUNT as CLASSES


def new_pairs(model: Model, word: bytes, seen: set[int]) -> list[int]:
    """The word's pairs that hold a non-ASCII byte and are not yet `seen`, to which they are added."""
    classes = model.tables.byte_classes
    pairs = (classes[a] * CLASSES + classes[b] for a, b in pairwise(b" " + word + b" ") if (a | b) >= 0x80)
    found = [pair for pair in dict.fromkeys(pairs) if pair not in seen]
    seen.update(found)
    return found


def pair_costs(model: Model, pairs: Iterable[int]) -> list[int]:
    """The cost of the pairs in each encoding. One lookup serves them all."""
    table, width = model.tables.pairs, row_width(len(model.encodings))
    rows = b"".join(table[pair * width : (pair + 1) * width] for pair in pairs)
    return [sum(rows[encoding::width]) for encoding in range(len(model.encodings))]


def ascii_costs(model: Model, letters: Sequence[int], languages: Iterable[int]) -> list[int]:
    """The cost of a run of ASCII letters, its end included. One lookup serves all languages."""
    table, width = model.tables.ascii_triples, row_width(len(model.languages))
    rows, triple = b"", 0
    for letter in (*letters, 0):
        triple = (triple * ASCII_SYMBOLS + min(letter % 32, ASCII_SYMBOLS - 1)) % ASCII_SYMBOLS**3
        rows += table[triple * width : (triple + 1) * width]
    return [sum(rows[language::width]) for language in languages]


def triple_cost(model: Model, language: int, symbols: Sequence[int]) -> int:
    """The cost of a run of letters, its end included."""
    start, size, _ = model.language_records[language]
    triples = model.tables.triples
    cost = before = previous = 0
    for symbol in (*symbols, 0):
        cost += triples[start + (before * size + previous) * size + symbol]
        before, previous = previous, symbol
    return cost


def shape_costs(model: Model, chars: Sequence[int], *, beside_number: bool = False) -> list[int]:
    """The cost of each character's shape after the two before it, and last that of the word's end."""
    shapes, costs = model.tables.shapes, model.tables.shape_costs
    context = DIGIT_SHAPE * SHAPE_COUNT if beside_number else 0
    found = []
    for shape in (*(shapes[char] for char in chars), EDGE_SHAPE):
        context = (context * SHAPE_COUNT + shape) % SHAPE_COUNT**3
        found.append(costs[context])
    return found


def word_hash(folded_chars: Iterable[int]) -> int:
    """32-bit FNV-1a, with a last round that spreads the final letter over both halves."""
    value = 0x811C9DC5
    for char in folded_chars:
        value = (value ^ char) * 0x01000193 & 0xFFFFFFFF
    return (value ^ value >> 15) * 0x9E3779B1 & 0xFFFFFFFF


def listed_costs(model: Model, key: int) -> dict[int, int]:
    """The cost of a run of letters, given its hash, in each language that has it as a common word."""
    tables = model.tables
    bucket, mark = divmod(key, 0x10000)
    entries = tables.lexicon[tables.buckets[bucket] : tables.buckets[bucket + 1]]
    return {entry >> 8 & 0xFF: entry & 0xFF for entry in entries if entry >> 16 == mark}
