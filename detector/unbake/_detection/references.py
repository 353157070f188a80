"""Character references as context: in "&mu;\\xdd&rho;", the byte is a Greek letter."""

import html
import re

from unbake._detection.verdict import Verdict
from unbake._detection.whole_text import text_cost
from unbake._encodings.decoders import decode_as
from unbake._methods.engine import RawAnswer
from unbake._methods.model import BIT, load_model
from unbake._methods.tuning import TUNING

DOUBT = 12 * BIT  # a greater lead needs no second look
MAX_WORDS = 12
WINDOW = 1024  # bytes from the first word that touches a reference
LEAD_IN = 64  # bytes before it

_WORD = re.compile(rb"(?:[A-Za-z\x80-\xff]|&#?\w{2,8};){1,64}")
_REFERENCE = re.compile(rb"&#?\w{2,8};")


def _mixed_words(text: bytes) -> list[bytes]:
    """Words that have both a non-ASCII byte and a reference to a letter of another script."""
    references = set(_REFERENCE.findall(text))
    letters = [each for each in references if _is_non_latin_letter(html.unescape(each.decode()))]
    if not letters:
        return []
    words = dict.fromkeys(_WORD.findall(text))
    return [word for word in words if not word.isascii() and any(each in word for each in letters)][
        :MAX_WORDS
    ]


def _is_non_latin_letter(text: str) -> bool:
    return len(text) == 1 and text.isalpha() and text >= "\u0370"


def rank_with_references(
    body: bytes, offset: int, evidence: bytes, answers: tuple[RawAnswer, ...], lead: int
) -> Verdict | None:
    """Rank the single-byte encodings again on whole words, where references had cut them into scraps."""
    is_in_doubt = lead < DOUBT or (len(answers) > 1 and answers[1][0] < DOUBT)
    if not (is_in_doubt and (words := _mixed_words(body[max(0, offset - LEAD_IN) : offset + WINDOW]))):
        return None
    model = load_model()
    joined = b" ".join(words)
    readings: dict[str, list[int]] = {}
    for number, record in enumerate(model.encoding_records):
        if record.single_byte:
            text = html.unescape(decode_as(joined + b" " + evidence, model.encodings[number]))
            readings.setdefault(text, []).append(number)
    ranked = sorted(
        (text_cost(text) + model.encoding_records[members[0]].cost, members)
        for text, members in readings.items()
    )
    best, winners = ranked[0]
    new_answers = tuple(
        (cost - best, members[0], answers[0][2], sum(1 << each for each in members))
        for cost, members in ranked
    )
    return Verdict(model.encodings[winners[0]], "sequence", TUNING.safe_lead, new_answers)
