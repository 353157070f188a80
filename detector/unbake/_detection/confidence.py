"""From leads in bits to probabilities."""

import math
from typing import NamedTuple

from unbake._detection.verdict import Verdict
from unbake._methods.model import BIT

_NEGLIGIBLE = 24 * BIT  # after the curve: odds of one in 16 million count as none


class Curve(NamedTuple):
    """Fitted by `python -m benchmarks.confidence`. Odd text is commoner than the model thinks."""

    trusted_lead: int = 4 * BIT  # so much of a lead counts in full,
    slope: float = 0.5  # and the rest at this rate
    noise_bonus: int = 0  # for a ranked answer, against "none of these"
    lowest_lead: int = -8 * BIT  # over "none of these": an answer that fits no language may still be right


CURVE = Curve()


def _odds(behind: int, curve: Curve) -> float:
    trusted = curve.trusted_lead
    cost = behind if behind <= trusted else trusted + (behind - trusted) * curve.slope
    return math.exp2(-cost / BIT) if cost < _NEGLIGIBLE else 0.0


def probabilities(verdict: Verdict, curve: Curve = CURVE) -> list[float]:
    """The chance of the verdict and then of each rival. They leave room for "none of these"."""
    weights = [_odds(answer[0], curve) for answer in verdict.answers] or [1.0]
    lead = max(verdict.lead + curve.noise_bonus, curve.lowest_lead) if verdict.answers else verdict.lead
    total = sum(weights) + _odds(lead, curve)
    return [weight / total for weight in weights]


def confidence_of(verdict: Verdict) -> float:
    """The first of `probabilities`, which the proxy needs for every response."""
    answers = verdict.answers
    if verdict.lead >= _BEYOND_DOUBT and (len(answers) < 2 or answers[1][0] >= _BEYOND_DOUBT):
        return 1.0
    return probabilities(verdict)[0]


_BEYOND_DOUBT = CURVE.trusted_lead + (_NEGLIGIBLE - CURVE.trusted_lead) / CURVE.slope + abs(CURVE.noise_bonus)
