"""The cost of words under languages: distribution and sequences, added up."""

from collections.abc import Sequence
from itertools import takewhile
from operator import add

from unbake._methods import distribution, sequences
from unbake._methods.model import (
    CJK_MARK_SHAPE,
    DAMAGE_SHAPE,
    FIRST_DRAWING_SHAPE,
    IDEOGRAPH_SHAPE,
    LETTER_SHAPES,
    SYMBOL_SHAPE,
    Model,
)
from unbake._methods.references import PLACEHOLDER
from unbake._methods.tuning import Tuning

MAX_WORD = 64  # bytes or characters: a longer run is text without spaces, and its start is enough
HISTORY_BITS = 6  # of a hash, which gives 64 places
_ANY_NEIGHBOUR = 0xFFFF << 16
_NON_ASCII_IN_PAIR = 0xFF80FF80  # a mask for two characters of 16 bits
_MIXED_SHAPES = (SYMBOL_SHAPE, CJK_MARK_SHAPE)


class History:
    """Words and symbols seen so far. A repeat costs less, so ten "½" are hardly more evidence than one."""

    def __init__(self) -> None:
        self._keys: dict[int, int] = {}

    def check_and_add(self, key: int) -> bool:
        """Whether the key was seen before. Adds it, replacing any other key with the same hash."""
        place = (key * 0x9E3779B1 & 0xFFFFFFFF) >> 32 - HISTORY_BITS
        is_known = self._keys.get(place, 0) == key
        self._keys[place] = key
        return is_known


def letter_costs(
    model: Model, tuning: Tuning, run: Sequence[int], languages: Sequence[int], history: History | None = None
) -> list[int]:
    """The cost of a run of letters, as a common word or as spelled out."""
    letters = [char for at, char in enumerate(run) if at < 2 or not char == run[at - 1] == run[at - 2]]
    repeats_cost = tuning.repeat_cost * (len(run) - len(letters))
    key = sequences.word_hash(model.tables.folded[char] for char in letters)
    listed = sequences.listed_costs(model, key)
    lowest = min((listed[each] for each in languages if each in listed), default=None)
    unlisted = [model.language_records[each].unlisted_cost for each in languages]
    if max(letters) < 0x80:
        costs = list(map(add, unlisted, sequences.ascii_costs(model, letters, languages)))
    elif lowest is not None and lowest <= tuning.common_word_cost and len(languages) < len(model.languages):
        # To save time, a common word of one language is priced as a loan in the others, without spelling it.
        costs = [lowest + tuning.loan_cost] * len(languages)
    else:
        readings = ((each, *distribution.symbols_and_cost(model, each, letters)) for each in languages)
        spelled = (cost + sequences.triple_cost(model, each, symbols) for each, symbols, cost in readings)
        costs = list(map(add, unlisted, spelled))
    costs = [min(cost, listed.get(each, cost)) for each, cost in zip(languages, costs, strict=True)]
    if history and history.check_and_add(key):
        costs = [min(cost, tuning.repeat_word_cost) for cost in costs]
    return [cost + repeats_cost for cost in costs]


def word_costs(
    model: Model,
    tuning: Tuning,
    chars: Sequence[int],
    languages: Sequence[int],
    history: History | None = None,
    *,
    beside_number: bool = False,
) -> list[int]:
    shapes = model.tables.shapes
    steps = sequences.shape_costs(model, chars, beside_number=beside_number)
    totals = [0] * len(languages)
    shared = previous = 0
    for at, (char, step) in enumerate(zip((*chars, 0x20), steps, strict=True)):
        shape = shapes[char]
        # For repeats, all digits count as the same neighbour, as do all ASCII letters. Damage never repeats.
        is_notable = char >= 0x80 and shape != DAMAGE_SHAPE
        current = char if is_notable else shape
        pair, previous = previous << 16 | current, current
        if shape in LETTER_SHAPES and at and shapes[chars[at - 1]] in LETTER_SHAPES:
            shared += step
            continue
        is_repeat = bool(history and pair & _NON_ASCII_IN_PAIR and history.check_and_add(pair))
        if shape in LETTER_SHAPES:
            run = list(takewhile(lambda each: shapes[each] in LETTER_SHAPES, chars[at:]))
            costs = letter_costs(model, tuning, run, languages, history)
        else:
            costs = [distribution.symbols_and_cost(model, each, [char])[1] for each in languages]
        if is_notable and shape not in LETTER_SHAPES:
            # One fraction, bullet or piece of a frame makes all others of its shape likelier.
            # The mixed shapes hold unrelated symbols, so there only the same character counts.
            kind = char if shape in _MIXED_SHAPES else min(shape, FIRST_DRAWING_SHAPE)
            is_familiar = bool(history and history.check_and_add(_ANY_NEIGHBOUR | kind))
            costs = [_symbol_cost(tuning, step + cost, is_repeat, is_familiar) for cost in costs]
        else:
            shared += min(step, tuning.repeat_cost) if is_repeat else step
        totals = [total + cost for total, cost in zip(totals, costs, strict=True)]
    return [total + shared for total in totals]


def _symbol_cost(tuning: Tuning, cost: int, is_repeat: bool, is_familiar: bool) -> int:
    """A repeated symbol is cheapest after the same neighbour as before, and gets a discount elsewhere."""
    least = min(cost, tuning.repeat_cost)
    return least if is_repeat else max(least, cost - tuning.familiar_discount) if is_familiar else cost


def text_length(model: Model, chars: Sequence[int]) -> int:
    """The number of letters, where a CJK character says as much as three."""
    shapes = [model.tables.shapes[char] for char in chars]
    return sum(3 if shape == IDEOGRAPH_SHAPE else shape in LETTER_SHAPES for shape in shapes)


def text_costs(model: Model, tuning: Tuning, words: Sequence[Sequence[int]]) -> list[int]:
    """The cost of a text under every language. Any word may be a foreign one."""
    totals = [0] * len(model.languages)
    for word in words:
        costs = word_costs(model, tuning, word, range(len(totals)))
        switch = tuning.switch_cost + tuning.switch_cost_per_letter * text_length(model, word)
        foreign = min(min(costs) + switch, costs[model.english] + switch // 2)
        totals = [total + min(cost, foreign) for total, cost in zip(totals, costs, strict=True)]
    return totals


def misfit(
    model: Model, tuning: Tuning, words: Sequence[Sequence[int]], language: int, letter_cost: int
) -> int:
    """How much more the words cost than words of the language plausibly can.

    A code page that the model lacks is taken for its neighbour, and then the same few letters are wrong in
    word after word. A single odd word may be a name, so each word's part is limited.
    """
    total = 0
    for word in words:
        letters = sum(model.tables.shapes[char] in LETTER_SHAPES for char in word)
        if letters and PLACEHOLDER not in word:
            plausible = letter_cost * (letters + 1) + tuning.misfit_symbol_cost * (len(word) - letters)
            excess = word_costs(model, tuning, word, [language])[0] - plausible - tuning.misfit_slack
            credit = tuning.misfit_credit * sum(char >= 0x80 for char in word)
            total += max(-credit, min(excess, tuning.misfit_word_limit))
    return total
