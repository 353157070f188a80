"""Turns margins into probabilities.

A margin says how much cheaper the answer is than "none of these", in the model's unit of cost.
"""

import math
from typing import NamedTuple

from unbake._methods.engine import RawAnswer
from unbake._methods.model import BIT

CERTAIN = 200 * BIT  # the margin of an answer that cannot be wrong
_NEGLIGIBLE = 24 * BIT  # after the curve: odds of one in 16 million count as none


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


def probabilities(margin: int, answers: tuple[RawAnswer, ...], curve: Curve = CURVE) -> list[float]:
    """The probability of the best answer and then of each rival. They leave room for "none of these"."""
    curve = curve if answers else PLAIN
    weights = [_odds(behind, curve) for behind, _, _, _ in answers] or [1.0]
    total = sum(weights) + _odds(max(margin + curve.noise_bonus, curve.lowest_margin), curve)
    return [weight / total for weight in weights]
