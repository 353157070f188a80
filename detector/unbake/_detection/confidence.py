"""From leads in bits to probabilities."""

import math

from unbake._detection.verdict import Verdict
from unbake._methods.model import BIT

# The rest of a lead counts half, since odd pages are commoner than the model thinks. Fitted by log loss.
TRUSTED_LEAD = 4 * BIT
_NEGLIGIBLE = 44 * BIT  # this far behind, the odds are one in 16 million, and count as none


def _odds(behind: int) -> float:
    return math.exp2(-min(behind, (behind + TRUSTED_LEAD) / 2) / BIT) if behind < _NEGLIGIBLE else 0.0


def probabilities(verdict: Verdict) -> list[float]:
    """The chance of the verdict and then of each rival. They leave room for "none of these"."""
    costs = [answer[0] for answer in verdict.answers] or [0]
    lowest = min(*costs, verdict.lead)
    *weights, other = (_odds(cost - lowest) for cost in (*costs, verdict.lead))
    total = sum(weights) + other
    return [weight / total for weight in weights]


def confidence_of(verdict: Verdict) -> float:
    """The first of `probabilities`, which the proxy needs for every response."""
    answers, lead = verdict.answers, verdict.lead
    if lead < 0 or (len(answers) > 1 and answers[1][0] < _NEGLIGIBLE):
        return probabilities(verdict)[0]
    return 1 / (1 + _odds(lead))
