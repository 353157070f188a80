"""Reads the bytes: sends a body to the methods that its survey calls for."""

import re
from functools import cache

from unbake._detection.priors import NO_HINTS, Hints, costs_of
from unbake._detection.unusual import find_unusual
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, DAMAGED_UTF8, NOT_UTF8, SOUND_UTF8, UTF8, load_model

NOTHING_KNOWN = Hints()

SURE_UTF8_VARIETY = 8  # continuation bytes: legacy text passes that many less than once in 100,000
SURE_UTF8_CHARACTERS_PER_ERROR = 4  # legacy CJK, the nearest rival, has some three errors to a character
MOST_UTF8_ERRORS_PER_CHARACTER = 2  # with more, UTF-8 is not even a finalist
# Bytes. Below this, text that fits no language is too short to be told from UTF-16 or EBCDIC.
MIN_WHOLE_TEXT = 16
POOR_FIT = 8 * BIT  # lead over noise

ASCII = Verdict("US-ASCII", "ascii", CERTAIN)
_UTF8 = {ended: Verdict("UTF-8", "coding-scheme", CERTAIN, settled=not ended) for ended in (False, True)}
_new_tuple = tuple.__new__
_FOUR_BYTE_GBK = re.compile(rb"[0-9](?<=[\x81-\xfe].)[\x81-\xfe][0-9]")


def judge(body: bytes, survey: RawSurvey, hints: Hints) -> Verdict:
    characters, variety, errors, ended, has_controls, has_shifts, _ = survey
    if not (characters or errors):
        verdict = ASCII
    elif variety >= SURE_UTF8_VARIETY and characters >= SURE_UTF8_CHARACTERS_PER_ERROR * errors:
        verdict = _UTF8[ended]
    else:
        costs = NO_HINTS if errors and hints is NOTHING_KNOWN else costs_of(hints, not errors)
        if errors > MOST_UTF8_ERRORS_PER_CHARACTER * characters:
            utf8 = NOT_UTF8
        else:
            utf8 = DAMAGED_UTF8 if errors else SOUND_UTF8
        answers, lead, evidence, settled = load_engine().rank(body, costs, utf8)
        encoding, method = _name_and_method(answers[0][1])
        if encoding == "GBK" and (_FOUR_BYTE_GBK.search(evidence) or hints.bits_for("gb18030")):
            encoding = "gb18030"
        # This skips the constructor, which would add a tenth to the time for a title.
        verdict = _new_tuple(Verdict, (encoding, method, lead, answers, settled and not ended))
    fits_poorly = verdict.lead < POOR_FIT and len(body) >= MIN_WHOLE_TEXT
    if has_shifts or has_controls or fits_poorly or hints.favoured:
        return find_unusual(body, survey, hints, verdict, fits_poorly) or verdict
    return verdict


@cache
def _name_and_method(encoding: int) -> tuple[str, str]:
    model = load_model()
    method = "sequence" if model.encoding_records[encoding].single_byte else "distribution"
    return model.encodings[encoding], "coding-scheme" if encoding == UTF8 else method
