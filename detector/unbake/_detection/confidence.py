"""Turns margins into probabilities.

A margin says how much cheaper the answer is than "none of these", in the model's unit of cost.
"""

import math
from typing import NamedTuple

from unbake._methods.engine import RawAnswer, load_engine
from unbake._methods.model import BIT, load_model

CERTAIN = 200 * BIT  # the margin of an answer that cannot be wrong
_NEGLIGIBLE = 24 * BIT  # after the curve: odds of one in 16 million count as none

# Text in a code page that the model lacks is read as a similar one, and then has impossible words. Misfit
# is how much more the sampled words cost than words of their language can. It lowers the confidence.
PLAUSIBLE_LETTER = 1.5  # times the language's letter cost: its own rare words stay under this
HARMLESS_MISFIT = 4 * BIT
HARMLESS_PER_WORD = BIT // 4  # one word in 30 may be a foreign name
MISFIT_PER_ODDS = 400 * BIT  # so one impossible word more leaves a confidence of 0.98, and six leave 0.9

# windows-1252 is the default of Western editors, so its files hold foreign names and ASCII art too.
WESTERN_HARMLESS_PER_WORD = 6 * BIT  # three words in four may be foreign names or art
# In a long German text, "VCD´s" may be the only word that ISO-8859-15 reads differently, as "VCDŽs". A writer
# who chose that encoding would have used its own letters more, so windows-1252's lead is multiplied.
WESTERN_LEAD = 2.5  # A lead near zero, as for "Milo¨" against "Miloš", stays small, and so in doubt.
LONG_TEXT_WORDS = 8  # distinct ones with non-ASCII bytes. Fewer may be a few Turkish names in English text


class Curve(NamedTuple):
    """Shrinks large margins, on which the model is too sure. Fitted by `python -m benchmarks.confidence`."""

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


def _odds_of_unknown_page(best: RawAnswer, sample: bytes, harmless: int) -> float:
    _, encoding, likeliest, _ = best
    model, misfits = load_model(), []
    # The ranking stops once the encoding is clear, which can be before the language is.
    for language in (likeliest, *model.priors_of(encoding)):
        letter_cost = round(PLAUSIBLE_LETTER * model.letter_costs[language])
        misfits.append(load_engine().misfit(sample, encoding, language, letter_cost))
        if misfits[-1] <= harmless:
            return 0.0
    return (min(misfits) - harmless) / MISFIT_PER_ODDS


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
        words = sample.count(b" ") + 1
        is_western = load_model().encodings[answers[0][1]] == "windows-1252"
        harmless = HARMLESS_MISFIT + words * (WESTERN_HARMLESS_PER_WORD if is_western else HARMLESS_PER_WORD)
        none_of_these = max(none_of_these, _odds_of_unknown_page(answers[0], sample, harmless))
        if is_western and words >= LONG_TEXT_WORDS:
            weights[1:] = [weight**WESTERN_LEAD for weight in weights[1:]]
    total = sum(weights) + none_of_these
    return [weight / total for weight in weights]
