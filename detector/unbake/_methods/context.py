"""ASCII words as context. They show the language, which makes some encodings likelier than others."""

import re
import string
from collections.abc import Iterable, Iterator

from unbake._methods.model import Model
from unbake._methods.sample import Sample, Word
from unbake._methods.tuning import Tuning
from unbake._methods.word_costs import NO_HISTORY, letter_costs
from unbake._web.markup import visible_bytes

MAX_CONTEXT_WORD = 24  # letters
CONTEXT_TEXT = 256  # bytes of visible text, for evidence that has few neighbours, such as a price in a table

_LETTERS = string.ascii_letters.encode()
_GAPS = b" \t\r\n,.:!?'\"()-"
_PLAIN_WORD = re.compile(rb"(?<![^ ])[A-Za-z]{1,%d}(?![^%b])" % (MAX_CONTEXT_WORD, re.escape(_GAPS)))


def _neighbours(body: bytes, position: int, step: int) -> Iterator[bytes]:
    """Up to three whole words in one direction."""

    def skip(start: int, members: bytes, most: int) -> int:
        end = start
        while 0 <= end < len(body) and body[end] in members and abs(end - start) < most:
            end += step
        return end

    for _ in range(3):
        near = skip(position, _GAPS, 3)
        position = skip(near, _LETTERS, MAX_CONTEXT_WORD)
        is_whole = not 0 <= position < len(body) or body[position] in _GAPS + b"<>"
        if not is_whole or position == near:
            return
        yield body[near:position] if step > 0 else body[position + 1 : near + 1]


def context_words(body: bytes, evidence: Iterable[Word], most: int) -> list[bytes]:
    """Distinct ASCII words of the body. Neighbours of the sampled words come first."""
    found: list[bytes] = []
    for word in evidence:
        if not word.in_markup:
            found += [*_neighbours(body, word.start - 1, -1), *_neighbours(body, word.end, 1)]
    found += _PLAIN_WORD.findall(visible_bytes(body, CONTEXT_TEXT))
    return list(dict.fromkeys(found))[:most]


def context_costs(model: Model, tuning: Tuning, sample: Sample) -> list[int]:
    """Each language's cost for the ASCII words, minus the lowest. All zero if the sample is large enough."""
    totals = [0] * len(model.languages)
    if sample.size >= tuning.context_bytes:
        return totals
    for word in context_words(sample.body, sample.words, tuning.context_words):
        costs = letter_costs(model, tuning, word, range(len(totals)), NO_HISTORY)
        foreign = min(min(costs) + tuning.loan_cost, costs[model.english] + tuning.english_cost)
        totals = [total + min(cost, foreign) for total, cost in zip(totals, costs, strict=True)]
    lowest = min(totals)
    return [min(total - lowest, tuning.context_limit) for total in totals]
