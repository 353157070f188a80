"""From leads in bits to probabilities."""

import math
from typing import NamedTuple

from unbake._detection.verdict import Verdict
from unbake._methods.model import BIT

_NEGLIGIBLE = 24 * BIT  # after the curve: odds of one in 16 million count as none


class Curve(NamedTuple):
    """Fitted by `python -m benchmarks.confidence`. Odd text is commoner than the model thinks."""

    trusted_lead: int = 2 * BIT  # so much of a lead counts in full,
    slope: float = 0.4  # and the rest at this rate
    noise_bonus: int = 10 * BIT  # for a ranked answer, against "none of these"
    lowest_lead: int = -8 * BIT  # over "none of these": an answer that fits no language may still be right


CURVE = Curve()
# For leads that no ranking gave, such as those of binary data and UTF-16, and for judging a label.
PLAIN = Curve(trusted_lead=4 * BIT, slope=0.5, noise_bonus=0, lowest_lead=-24 * BIT)
_BEYOND_DOUBT = max(
    each.trusted_lead + (_NEGLIGIBLE - each.trusted_lead) / each.slope for each in (CURVE, PLAIN)
)


def _odds(behind: int, curve: Curve) -> float:
    trusted = curve.trusted_lead
    cost = behind if behind <= trusted else trusted + (behind - trusted) * curve.slope
    return math.exp2(-cost / BIT) if cost < _NEGLIGIBLE else 0.0


def probabilities(verdict: Verdict, curve: Curve = CURVE) -> list[float]:
    """The chance of the verdict and then of each rival. They leave room for "none of these"."""
    curve = curve if verdict.answers else PLAIN
    weights = [_odds(answer[0], curve) for answer in verdict.answers] or [1.0]
    lead = max(verdict.lead + curve.noise_bonus, curve.lowest_lead)
    total = sum(weights) + _odds(lead, curve)
    return [weight / total for weight in weights]


def confidence_of(verdict: Verdict) -> float:
    """The first of `probabilities`, which the proxy needs for every response."""
    answers = verdict.answers
    if verdict.lead >= _BEYOND_DOUBT and (len(answers) < 2 or answers[1][0] >= _BEYOND_DOUBT):
        return 1.0
    return probabilities(verdict)[0]


def no_surer(verdict: Verdict, lead: int) -> Verdict:
    """The verdict, with at most this lead over "none of these"."""
    return verdict._replace(lead=min(verdict.lead, lead - CURVE.noise_bonus * bool(verdict.answers)))
