"""Turns margins into probabilities.

A margin says how much cheaper the answer is than "none of these", in the model's unit of cost.
"""

import math
from typing import NamedTuple

from unbake._methods.engine import RawAnswer, load_engine
from unbake._methods.model import BIT, load_model

CERTAIN = 200 * BIT  # the margin of an answer that cannot be wrong
_NEGLIGIBLE = 24 * BIT  # after the curve: odds of one in 16 million count as none

# The chance of a code page that the model lacks grows with the sample's misfit to its own language.
PLAUSIBLE_LETTER = 1.5  # times the language's letter cost: its own rare words stay under this
HARMLESS_MISFIT = 4 * BIT
MISFIT_PER_ODDS = 400 * BIT  # so one impossible word leaves a confidence of 0.99, and six leave 0.9
MOST_MISFIT_ODDS = 0.5  # a list of foreign names misfits as badly as a wrong code page


class Curve(NamedTuple):
    """Fitted by `python -m benchmarks.confidence`. Odd text is commoner than the model thinks."""

    trusted_margin: int = 2 * BIT  # so much of a margin counts in full,
    slope: float = 0.4  # and the rest at this rate
    noise_bonus: int = 10 * BIT  # added to the margin of a ranked answer
    lowest_margin: int = -8 * BIT  # An answer that fits no language may still be right.


CURVE = Curve()
# For margins that no ranking gave, such as those of binary data and UTF-16, and for checking a label.
PLAIN = Curve(trusted_margin=4 * BIT, slope=0.5, noise_bonus=0, lowest_margin=-24 * BIT)


def _odds(behind: int, curve: Curve) -> float:
    trusted = curve.trusted_margin
    cost = behind if behind <= trusted else trusted + (behind - trusted) * curve.slope
    return math.exp2(-cost / BIT) if cost < _NEGLIGIBLE else 0.0


def _odds_of_unknown_page(best: RawAnswer, sample: bytes) -> float:
    _, encoding, likeliest, _ = best
    model = load_model()

    def misfit(language: int) -> int:
        letter_cost = round(PLAUSIBLE_LETTER * model.letter_costs[language])
        return load_engine().misfit(sample, encoding, language, letter_cost)

    if (lowest := misfit(likeliest)) <= HARMLESS_MISFIT:
        return 0.0
    # The ranking stops once the encoding is clear, which can be before the language is.
    for language in model.priors_of(encoding):
        if language != likeliest and (lowest := min(lowest, misfit(language))) <= HARMLESS_MISFIT:
            return 0.0
    return min((lowest - HARMLESS_MISFIT) / MISFIT_PER_ODDS, MOST_MISFIT_ODDS)


def probabilities(
    margin: int, answers: tuple[RawAnswer, ...], curve: Curve = CURVE, sample: bytes = b""
) -> list[float]:
    """The probability of the best answer and then of each rival. They leave room for "none of these".

    `sample` holds the words that the answers were ranked on.
    """
    curve = curve if answers else PLAIN
    weights = [_odds(behind, curve) for behind, _, _, _ in answers] or [1.0]
    none_of_these = _odds(max(margin + curve.noise_bonus, curve.lowest_margin), curve)
    if sample:
        none_of_these = max(none_of_these, _odds_of_unknown_page(answers[0], sample))
    total = sum(weights) + none_of_these
    return [weight / total for weight in weights]
