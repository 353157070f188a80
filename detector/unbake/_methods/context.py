"""ASCII words as context. They show the language, which makes some encodings likelier than others."""

import re
from collections.abc import Iterator

from unbake._methods.model import Model
from unbake._methods.references import letter_at, letter_before
from unbake._methods.sample import Sample
from unbake._methods.tuning import Tuning
from unbake._methods.word_costs import letter_costs
from unbake._web.markup import visible_bytes

MAX_CONTEXT_WORD = 24  # letters
CONTEXT_TEXT = 256  # bytes of visible text, for evidence that has few neighbours, such as a price in a table

_GAPS = b" \t\r\n,.:!?'\"()-"
_TOKEN = re.compile(rb"[^ ]+")

Letters = tuple[int, ...]


def _read_word(text: bytes, position: int, step: int) -> tuple[Letters, int]:
    """The word from here on in one direction, and where it stops. It is empty unless it is a whole word."""
    letters: list[int] = []
    while 0 <= position < len(text) and len(letters) < MAX_CONTEXT_WORD:
        reference = letter_at(text, position) if step > 0 else letter_before(text, 0, position + 1)
        if not (reference or text[position : position + 1].isalpha()):
            break
        letter, length = reference or (text[position], 1)
        letters.append(letter)
        position += step * length
    is_whole = not 0 <= position < len(text) or text[position] in _GAPS + b"<>"
    return tuple(letters[::step] if is_whole else ()), position


def _neighbours(body: bytes, position: int, step: int) -> Iterator[Letters]:
    """Up to three whole words in one direction."""
    for _ in range(3):
        start = position
        while 0 <= position < len(body) and body[position] in _GAPS and abs(position - start) < 3:
            position += step
        word, position = _read_word(body, position, step)
        if not word:
            return
        yield word


def context_words(tuning: Tuning, sample: Sample) -> list[Letters]:
    """Distinct words, with the neighbours of the sampled words first. A large sample needs none."""
    if sample.size >= tuning.context_bytes:
        return []
    found: list[Letters] = []
    for word in sample.words:
        if not word.in_markup:
            found += [*_neighbours(sample.body, word.start - 1, -1), *_neighbours(sample.body, word.end, 1)]
    text = visible_bytes(sample.body, CONTEXT_TEXT)
    found += [_read_word(text, token.start(), 1)[0] for token in _TOKEN.finditer(text)]
    return list(dict.fromkeys(filter(None, found)))[: tuning.context_words]


def context_costs(model: Model, tuning: Tuning, words: list[Letters]) -> list[int]:
    """Each language's cost for the words, minus the lowest."""
    totals = [0] * len(model.languages)
    for word in words:
        costs = letter_costs(model, tuning, word, range(len(totals)))
        foreign = min(min(costs) + tuning.loan_cost, costs[model.english] + tuning.english_cost)
        totals = [total + min(cost, foreign) for total, cost in zip(totals, costs, strict=True)]
    lowest = min(totals)
    return [min(total - lowest, tuning.context_limit) for total in totals]
