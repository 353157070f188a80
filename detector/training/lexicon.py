"""The commonest words of every language, as one hash table."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from training.languages import LanguageRow
from training.sources import Frequencies
from unbake._methods.model import BIT, LEXICON_BUCKETS
from unbake._methods.sequences import word_hash

# What the model's size allows. Only non-ASCII words are evidence, so the list goes on with those.
WORDS_PER_LANGUAGE = 6_600
FURTHER_NON_ASCII_WORDS = 2_000
MIN_UNLISTED_SHARE = 0.15  # a small source knows fewer words than it thinks


def listed_words(row: LanguageRow, words: Frequencies) -> Frequencies:
    """The chance that a whole run of letters is each common word."""
    further = (word for word in islice(words, WORDS_PER_LANGUAGE, None) if not word.isascii())
    chosen = [*islice(words, WORDS_PER_LANGUAGE), *islice(further, FURTHER_NON_ASCII_WORDS)]
    return {word: words[word] / row.words_per_run for word in chosen}


def unlisted_cost(listed: Frequencies) -> int:
    return round(-BIT * math.log2(max(1 - math.fsum(listed.values()), MIN_UNLISTED_SHARE)))


def build(lists: Sequence[Frequencies]) -> tuple[bytes, bytes]:
    """Where each bucket starts, and the entries: 16 bits of the hash, the language and the cost."""
    keys = sorted(
        word_hash(map(ord, word)) << 16 | language << 8 | min(255, round(-BIT * math.log2(share)))
        for language, listed in enumerate(lists)
        for word, share in listed.items()
    )
    packed = np.array(keys, dtype=np.int64)
    starts = np.searchsorted(packed >> 32, np.arange(LEXICON_BUCKETS + 1))
    return starts.astype("<u4").tobytes(), (packed & 0xFFFFFFFF).astype("<u4").tobytes()
