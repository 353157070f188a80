"""The cost of words under languages: distribution and sequences, added up."""

from collections.abc import Sequence
from itertools import groupby

from unbake._methods import distribution, sequences
from unbake._methods.model import IDEOGRAPH_SHAPE, LETTER_SHAPES, Model
from unbake._methods.tuning import Tuning

MAX_WORD = 64  # bytes or characters: longer runs are text without spaces, whose start says enough


def word_costs(model: Model, chars: Sequence[int], languages: Sequence[int]) -> list[int]:
    costs = [sequences.shape_cost(model, chars)] * len(languages)
    shapes = model.tables.shapes
    for are_letters, members in groupby(chars, lambda char: shapes[char] in LETTER_SHAPES):
        run = list(members)
        listed = sequences.listed_costs(model, run) if are_letters else {}
        for place, language in enumerate(languages):
            symbols, cost = distribution.symbols_and_cost(model, language, run)
            if are_letters:
                cost += sequences.triple_cost(model, language, symbols)
                cost += model.language_records[language].unlisted_cost
            costs[place] += min(cost, listed.get(language, cost))
    return costs


def text_length(model: Model, chars: Sequence[int]) -> int:
    """The number of letters, where a CJK character says as much as three."""
    shapes = [model.tables.shapes[char] for char in chars]
    return sum(3 if shape == IDEOGRAPH_SHAPE else shape in LETTER_SHAPES for shape in shapes)


def text_costs(model: Model, tuning: Tuning, words: Sequence[Sequence[int]]) -> list[int]:
    """The cost of a text under every language. Any word may be a foreign one."""
    totals = [0] * len(model.languages)
    for word in words:
        costs = word_costs(model, word, range(len(totals)))
        switch = tuning.switch_cost + tuning.switch_cost_per_letter * text_length(model, word)
        foreign = min(min(costs) + switch, costs[model.english] + switch // 2)
        totals = [total + min(cost, foreign) for total, cost in zip(totals, costs, strict=True)]
    return totals
