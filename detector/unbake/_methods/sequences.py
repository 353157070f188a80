"""Method 3, sequences: byte pairs pick the finalists; letter triples, word shape and words settle them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from unbake._methods.model import BYTE_CLASS_COUNT as CLASSES
from unbake._methods.model import MAX_ENCODINGS, SHAPE_COUNT, Model

__all__: list[str] = []


def pair_costs(model: Model, words: Iterable[bytes]) -> list[int]:
    """For each encoding, the cost of the pairs that hold a non-ASCII byte. One lookup serves them all."""
    classes, pairs = model.tables.byte_classes, model.tables.pairs
    starts = [
        (classes[first] * CLASSES + classes[second]) * MAX_ENCODINGS
        for word in words
        for first, second in pairwise(b" " + word + b" ")
        if (first | second) >= 0x80
    ]
    rows = b"".join(pairs[start : start + MAX_ENCODINGS] for start in starts)
    return [sum(rows[encoding::MAX_ENCODINGS]) for encoding in range(len(model.encodings))]


def triple_cost(model: Model, language: int, symbols: Sequence[int]) -> int:
    """The cost of a run of letters, its end included."""
    start, size, _ = model.language_records[language]
    triples = model.tables.triples
    cost = before = previous = 0
    for symbol in (*symbols, 0):
        cost += triples[start + (before * size + previous) * size + symbol]
        before, previous = previous, symbol
    return cost


def shape_cost(model: Model, chars: Sequence[int]) -> int:
    """The cost of a word's capitals, and of where its symbols stand."""
    shapes, costs = model.tables.shapes, model.tables.shape_costs
    cost = context = 0
    for char in chars:
        context = (context * SHAPE_COUNT + shapes[char]) % SHAPE_COUNT**3
        cost += costs[context]
    return cost


def word_hash(folded_chars: Iterable[int]) -> int:
    """32-bit FNV-1a, with a last round that spreads the final letter over both halves."""
    value = 0x811C9DC5
    for char in folded_chars:
        value = (value ^ char) * 0x01000193 & 0xFFFFFFFF
    return (value ^ value >> 15) * 0x9E3779B1 & 0xFFFFFFFF


def listed_costs(model: Model, letters: Sequence[int]) -> dict[int, int]:
    """The cost of a run of letters in each language that has it as a common word."""
    tables = model.tables
    bucket, mark = divmod(word_hash(tables.folded[char] for char in letters), 0x10000)
    entries = tables.lexicon[tables.buckets[bucket] : tables.buckets[bucket + 1]]
    return {entry >> 8 & 0xFF: entry & 0xFF for entry in entries if entry >> 16 == mark}
